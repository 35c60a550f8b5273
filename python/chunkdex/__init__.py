"""Finds the few rows that hold an id among billions, in Parquet, ORC, CSV and JSON files where they lie.

A keyword is the name of one of the command's flags, with _ for -. True turns a flag on, None leaves it
out, and a list gives several values. `chunkdex COMMAND --help` lists the flags.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from . import _program
from ._program import ChunkdexWarning, Error, IncompleteError

__all__ = ["ChunkdexWarning", "Dataset", "Error", "IncompleteError", "open", "sql"]


@dataclass(frozen=True)
class Dataset:
    """A folder of files and its index. It holds nothing open: each call runs the program."""

    data: str
    index: str | None = None

    def lookup(self, values: object = None, **flags: object) -> pa.Table:
        """Returns the rows that hold any of the values and satisfy `where`, in no promised order.

        `values` is one value or any iterable of them, such as a column of pyarrow, pandas or Polars.
        None asks for no particular value, and an empty list matches nothing.
        """
        return _whole_table(self._call("lookup", values, flags, format="parquet"))

    def locate(self, values: object = None, **flags: object) -> pa.Table:
        """Returns a row for each chunk that may hold a match: uri, file, version, first_row and rows."""
        return _whole_table(self._call("locate", values, flags, format="parquet"))

    def files(self, values: object = None, **flags: object) -> list[str]:
        """Returns the files that may hold a match, as paths that DuckDB, Polars and Spark take. They hold other rows too."""
        reply = self._call("locate", values, flags, format="parquet", files=True)
        paths = sorted(_path_of(uri) for uri in reply.table()["file"].to_pylist())
        reply.check(paths)
        return paths

    def create(self, **flags: object) -> None:
        """Adds indexes and settings, and indexes the files. It is safe to repeat."""
        self._call("create", None, flags).check()

    def refresh(self, **flags: object) -> None:
        """Indexes the new and changed files."""
        self._call("refresh", None, flags).check()

    def status(self, **flags: object) -> dict[str, Any]:
        """Returns what `chunkdex status --json` prints."""
        reply = self._call("status", None, flags, json=True)
        status: dict[str, Any] = json.loads(reply.output)
        reply.check(status)
        return status

    def sql(self, query: str, *, table: str = "data", **flags: object) -> pa.Table:
        """Runs SQL in which this dataset is the table `data`, or has the name given as `table`."""
        return sql(query, {table: self}, **flags)

    def _call(self, command: str, values: object, flags: Mapping[str, object], **fixed: object) -> _program.Reply:
        if taken := sorted(flags.keys() & fixed.keys()):
            raise TypeError(f"this call does not take {taken[0]!r}")
        arguments = [] if values is None else _program.texts(values)
        if values is not None and not arguments and not flags.get("values_from"):
            fixed["values_from"] = "-"  # With no VALUE at all, every row would match.
        return _program.run(["call"], _program.request(command, [self.data, *arguments], {"index": self.index, **flags, **fixed}))


def open(data: str | os.PathLike[str], index: str | os.PathLike[str] | None = None) -> Dataset:
    """Returns the dataset in a local folder or at a URL. It makes no request."""
    return Dataset(_located(data), None if index is None else _located(index))


def sql(query: str, tables: Mapping[str, Dataset | str | os.PathLike[str]], **flags: object) -> pa.Table:
    """Runs DuckDB's SQL over datasets, each under its name. At most one statement may give rows."""
    arguments = ["sql", "-", "--format=parquet"]
    for name, table in tables.items():
        dataset = table if isinstance(table, Dataset) else open(table)
        arguments.append(f"--table={name}={dataset.data}")
        if dataset.index is not None:
            arguments.append(f"--index={name}={dataset.index}")
    if taken := sorted(flags.keys() & {"format", "explain"}):
        raise TypeError(f"this call does not take {taken[0]!r}")
    arguments += [f"--{name.replace('_', '-')}={_program.text(value)}" for name, value in flags.items() if value is not None]
    return _whole_table(_program.run(arguments, query))


def _whole_table(reply: _program.Reply) -> pa.Table:
    table = reply.table()
    reply.check(table)
    return table


def _located(place: str | os.PathLike[str]) -> str:
    """Makes a local path absolute, so that a dataset outlasts a change of directory."""
    text = os.fspath(place)
    return text if "://" in text or not text else os.path.abspath(text)  # noqa: PTH100, since resolve() would follow links


def _path_of(uri: str) -> str:
    path = unquote(uri.removeprefix("file://"), errors="surrogateescape")
    return path.removeprefix("/") if os.name == "nt" and uri.startswith("file://") else path
