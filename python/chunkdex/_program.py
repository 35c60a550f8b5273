"""Runs the chunkdex program, and turns what it says into results, warnings and exceptions."""

import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_NO_MATCH, _INCOMPLETE = 1, 3
_WARNING = "chunkdex: warning: "


class Error(Exception):
    """The program failed. The text is its message."""


class IncompleteError(Error):
    """Some files could not be read. `partial` is what the call would have returned for the rest."""

    partial: object = None


class ChunkdexWarning(UserWarning):
    """The program warned of something."""


@dataclass
class Reply:
    output: bytes
    incomplete: str | None  # the program's message

    def table(self) -> pa.Table:
        """Reads the output as Parquet. A statement with no result has no output."""
        return pq.ParquetFile(pa.BufferReader(self.output)).read() if self.output else pa.table({})

    def check(self, partial: object = None) -> None:
        if self.incomplete is not None:
            error = IncompleteError(self.incomplete)
            error.partial = partial
            raise error


def _find() -> str:
    carried = shutil.which("chunkdex", path=Path(__file__).parent / "bin")
    program = carried or os.environ.get("CHUNKDEX_BINARY") or shutil.which("chunkdex")
    if not program:
        raise Error("the chunkdex program is neither in this package nor on PATH; set CHUNKDEX_BINARY to it")
    return program


def run(arguments: list[str], request: str) -> Reply:
    try:
        done = subprocess.run([_find(), *arguments], input=request.encode(), capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot run the chunkdex program: {error}") from error
    message = []
    for line in done.stderr.decode(errors="replace").splitlines():
        if line.startswith(_WARNING):
            # An empty list of values is passed as an empty standard input, and is nothing to warn of.
            if line != _WARNING + "standard input holds no values":
                warnings.warn(line.removeprefix(_WARNING), ChunkdexWarning, stacklevel=4)
        elif not line.endswith("--help` for usage."):
            message.append(line.removeprefix("chunkdex: ").removeprefix("error: "))
    no_match = done.returncode == _NO_MATCH and done.stdout  # Even an empty table has its bytes.
    if done.returncode not in (0, _INCOMPLETE) and not no_match:
        raise Error("\n".join(message) or f"the chunkdex program ended with the code {done.returncode}")
    return Reply(done.stdout, "\n".join(message) if done.returncode == _INCOMPLETE else None)


def request(command: str, arguments: list[str], flags: Mapping[str, object]) -> str:
    """Describes a command line for `chunkdex call`, which takes any number of arguments and any text."""
    spelled = {
        name.replace("_", "-"): {"list": texts(value)} if is_list(value) else {"text": text(value)}
        for name, value in flags.items()
        if value is not None
    }
    return json.dumps({"command": command, "args": arguments, "flags": spelled}, ensure_ascii=False)


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray)


def texts(values: object) -> list[str]:
    """Spells one value, or each of many. A missing value is left out, since it equals nothing."""
    if hasattr(values, "dropna"):  # pandas, whose missing values are not None
        values = values.dropna()
    if getattr(values, "ndim", 1) > 1 or hasattr(values, "columns"):
        raise TypeError("give one column of values, not a table")
    items = values if isinstance(values, Iterable) and is_list(values) else [values]
    plain = (item.as_py() if isinstance(item, pa.Scalar) else item for item in items)
    return [text(item) for item in plain if item is not None]


def text(value: object) -> str:
    """Spells a value as a person would type it."""
    match value:
        case str():
            return value
        case bool() if value:
            return "true"
        case bool():
            return "false"
        case bytes() | bytearray():
            return value.hex()
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case Iterable():
            raise TypeError(f"a value cannot be a {type(value).__name__}")
    return str(value)
