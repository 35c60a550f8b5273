"""write.py DIR: writes every type with each codec, encoding and page version of pyarrow and DuckDB."""

import random
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 200
folder = sys.argv[1]
rng = random.Random(1)


def maybe(item: Any) -> Any:
    return None if rng.random() < 0.2 else item


def column(kind: pa.DataType, make: Callable[[], Any]) -> pa.Array:
    return pa.array([None if 40 <= row < 80 else maybe(make()) for row in range(ROWS)], kind)


def signed(bits: int) -> Callable[[], int]:
    return lambda: (rng.getrandbits(bits) - 2 ** (bits - 1)) >> rng.choice([0, bits // 2])


def decimals(make: Callable[[int, int], pa.DataType], precision: int, scale: int) -> pa.Array:
    return column(make(precision, scale), lambda: Decimal(f"{rng.choice('+-')}{rng.randrange(10**precision)}e-{scale}"))


def word() -> str:
    return "wörd" * rng.randrange(3) + "x" * rng.randrange(40)


def some(make: Callable[[], Any]) -> list[Any]:
    return [maybe(make()) for _ in range(rng.randrange(4))]


point = pa.struct([("n", pa.int64()), ("tags", pa.list_(pa.string()))])
table = pa.table(
    {
        **{f"int{bits}": column(pa.type_for_alias(f"int{bits}"), signed(bits)) for bits in (8, 16, 32, 64)},
        **{f"uint{b}": column(pa.type_for_alias(f"uint{b}"), lambda b=b: rng.getrandbits(b)) for b in (8, 16, 32, 64)},
        **{f"ts_{unit}": column(pa.timestamp(unit), signed(40)) for unit in ("ms", "us", "ns")},
        "bool": column(pa.bool_(), lambda: rng.random() < 0.5),
        "half": column(pa.float32(), rng.random).cast(pa.float16()),
        "float": column(pa.float32(), rng.random),
        "double": column(pa.float64(), lambda: rng.choice([rng.random(), -0.0, float("nan"), float("inf")])),
        "decimal7": decimals(pa.decimal128, 7, 2),
        "decimal18": decimals(pa.decimal128, 18, 18),
        "decimal38": decimals(pa.decimal128, 38, 5),
        "decimal76": decimals(pa.decimal256, 76, 0),
        "date": column(pa.date32(), signed(18)),
        "time_ms": column(pa.time32("ms"), lambda: rng.randrange(86_400_000)),
        "time_us": column(pa.time64("us"), lambda: rng.randrange(86_400_000_000)),
        "text": column(pa.string(), word),
        "json": column(pa.string(), lambda: f"[{rng.random()}]").cast(pa.json_()),
        "binary": column(pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
        "fixed": column(pa.binary(3), lambda: rng.randbytes(3)),
        "uuid": column(pa.binary(16), lambda: rng.randbytes(16)).cast(pa.uuid()),
        "nothing": pa.nulls(ROWS),
        "lists": column(pa.list_(pa.list_(pa.int32())), lambda: some(lambda: some(signed(32)))),
        "points": column(pa.list_(point), lambda: some(lambda: {"n": maybe(rng.randrange(9)), "tags": maybe(some(word))})),
        "map": column(pa.map_(pa.string(), point), lambda: [(str(i), maybe({"n": i})) for i in range(rng.randrange(3))]),
    }
)


def write(name: str, source: pa.Table = table, **options: Any) -> None:
    small = {"data_page_size": 150, "write_batch_size": 13, "dictionary_pagesize_limit": 200, "row_group_size": 170}
    pq.write_table(source, f"{folder}/{name}.parquet", write_page_checksum=True, **(small | options))


def encodings(choices: dict[str, str]) -> dict[str, str]:
    schema = pq.read_metadata(f"{folder}/none-1.0.parquet").schema
    return {leaf.path: choices.get(leaf.physical_type, "PLAIN") for leaf in map(schema.column, range(len(schema)))}


DELTA = dict.fromkeys(["INT32", "INT64"], "DELTA_BINARY_PACKED") | {"BOOLEAN": "RLE"}
DELTA |= dict.fromkeys(["BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"], "DELTA_BYTE_ARRAY")
SPLIT = dict.fromkeys(["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"], "BYTE_STREAM_SPLIT")
SPLIT["BYTE_ARRAY"] = "DELTA_LENGTH_BYTE_ARRAY"
for version in ("1.0", "2.0"):
    for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
        write(f"{codec}-{version}", compression=codec, data_page_version=version)
    for name, choices in {"delta": DELTA, "split": SPLIT}.items():
        write(f"{name}-{version}", use_dictionary=False, column_encoding=encodings(choices), data_page_version=version)
write("old", use_deprecated_int96_timestamps=True, use_compliant_nested_type=False, store_decimal_as_integer=True)
write("no-rows", table.slice(0, 0))
write("no-columns", table.select([]))

db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
db.register("source", table.drop_columns(["half", "decimal76"]))
for i, codec in enumerate(("uncompressed", "snappy", "gzip", "brotli", "zstd", "lz4")):
    options = f"compression {codec}, parquet_version v{i % 2 + 1}, dictionary_size_limit {1000 if i > 3 else 1}"
    db.execute(f"copy source to ? (format parquet, {options})", [f"{folder}/duckdb-{codec}.v{i % 2 + 1}.parquet"])

noise = np.random.default_rng(1)
ids = pa.Array.from_buffers(pa.binary(20), 10**6, [None, pa.py_buffer(noise.bytes(20 * 10**6))]).cast(pa.binary())
pq.write_table(pa.table({"id": ids, "n": np.arange(10**6), "x": noise.random(10**6)}), f"{folder}/million")
