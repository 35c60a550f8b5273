"""describe.py OUT FILE...: writes the rows of the Nth Parquet or ORC file to OUT/N, as pyarrow.go spells them."""

import math
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from pyarrow import types

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def escaped(data: bytes) -> str:
    return f'"{data.decode()}"' if data.isascii() and data.decode().isprintable() else data.hex()


def float_bits(number: float) -> str:
    return "nan" if math.isnan(number) else f"{struct.unpack('<Q', struct.pack('<d', number))[0]:x}"


def each(array: pa.Array, spell: Callable[[Any], str]) -> list[str]:
    return ["null" if item is None else spell(item) for item in array.to_pylist()]


def masked(array: pa.Array, rows: list[str]) -> list[str]:
    return [row if valid else "null" for row, valid in zip(rows, array.is_valid().to_pylist())]


def structs(names: list[str], columns: list[list[str]], rows: int) -> list[str]:
    labels = [escaped(name.encode()).replace("%", "%%") for name in names]
    template = "struct(" + "".join(f"{label}=%s " for label in labels) + ")"
    return [template % row for row in zip(*columns)] if columns else [template] * rows


def runs(array: pa.Array, kind: str, items: list[str]) -> list[str]:
    ends = array.offsets.to_pylist()
    return masked(array, [f"{kind}({''.join(item + ' ' for item in items[a:b])})" for a, b in zip(ends, ends[1:])])


def unions(array: pa.Array) -> list[str]:
    fields = [describe(array.field(i)) for i in range(array.type.num_fields)]
    tags = array.type_codes.to_pylist()
    places = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    columns = [[f[at] if tag == i else "null" for tag, at in zip(tags, places)] for i, f in enumerate(fields)]
    names = ["tag"] + [f"field{i}" for i in range(len(fields))]
    rows = structs(names, [[str(tag) for tag in tags], *columns], len(array))
    return ["null" if columns[tag][i] == "null" else rows[i] for i, tag in enumerate(tags)]


def describe(array: pa.Array) -> list[str]:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return each(array.storage, lambda b: "uuid:" + escaped(b))
        return describe(array.storage)
    if types.is_dictionary(kind):
        return describe(array.dictionary_decode())
    if types.is_struct(kind):
        columns = [describe(array.field(i)) for i in range(kind.num_fields)]
        return masked(array, structs([field.name for field in kind], columns, len(array)))
    if types.is_map(kind):
        pairs = zip(describe(array.values.field(0)), describe(array.values.field(1)))
        return runs(array, "map", [f"{key} {item}" for key, item in pairs])
    if types.is_fixed_size_list(kind):
        return describe(array.cast(pa.list_(kind.value_field)))
    if types.is_list(kind) or types.is_large_list(kind):
        return runs(array, "list", describe(array.values))
    if types.is_union(kind):
        return unions(array)
    if types.is_null(kind) or types.is_boolean(kind):
        return each(array, lambda b: str(b).lower())
    if types.is_integer(kind):
        return each(array, str)
    if types.is_floating(kind):
        name = "double:" if types.is_float64(kind) else "float:"
        return each(array.cast(pa.float64()), lambda f: name + float_bits(f))
    if types.is_decimal(kind):
        return each(array, lambda d: f'decimal:"{d:f}"')
    if types.is_temporal(kind):
        counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        if types.is_duration(kind):
            return each(counts, str)
        if types.is_date(kind):
            return each(counts, lambda n: f"date:{n if kind.bit_width == 32 else n // 86_400_000}")
        name, unit = "time" if types.is_time(kind) else "timestamp", NANOS[kind.unit]
        return each(counts, lambda n: f"{name}:{(n * unit + 2**63) % 2**64 - 2**63}")
    name = "text:" if "string" in str(kind) else "binary:"
    return each(array.cast(pa.large_binary()), lambda b: name + escaped(b))


def read(path: str) -> pa.Table:
    with open(path, "rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    return pyarrow.parquet.ParquetFile(path).read() if is_parquet else pyarrow.orc.ORCFile(path).read()


for number, source in enumerate(sys.argv[2:]):
    print(source, flush=True)  # so that a failure names its file
    with (Path(sys.argv[1]) / str(number)).open("w", newline="\n") as out:
        for batch in read(source).to_batches():
            described = [describe(column) for column in batch.columns]
            out.writelines(row + "\n" for row in structs(batch.schema.names, described, batch.num_rows))
