"""Random queries must give the same rows with the extension on and off."""

import datetime
import decimal
import os
import random

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from conftest import chunkdex, compare

SEED = int(os.environ.get("CHUNKDEX_SEED", "1"))
QUERIES = int(os.environ.get("CHUNKDEX_QUERIES", "60"))
GUID = "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"
MIDNIGHT = datetime.datetime(2026, 3, 8)  # when New York's clocks go forward
TIMES = [MIDNIGHT + datetime.timedelta(hours=h, microseconds=h % 2) for h in (-300, -9, -1, 0, 2, 7, 13, 200)]
WORDS = [
    *["", " a", "a", "A", "it's", "é", "😀", "\uff01", "007", "7", "7.0", GUID, GUID.upper(), '{"x":1}'],
    *["2026-03-08", "2026-03-08T00:00:00Z", "2026-03-07T23:00:00-05:00", "2026-03-08 01:00:00"],
]
FLOATS = [float("-inf"), -1.5, -0.0, 0.0, 0.1, 16777217.0, float("inf"), float("nan")]
INTEGERS = [-(2**31), -1, 0, 7, 300, 2**31 - 1]

# Each column's type, its values, and how SQL spells one.
COLUMNS = {
    "id": (pa.string(), WORDS, lambda v: "'" + v.replace("'", "\\'") + "'"),
    "text": (pa.string(), WORDS, lambda v: "'" + v.replace("'", "\\'") + "'"),
    "n": (pa.int64(), [*INTEGERS, 2**53 + 1], str),
    "small": (pa.int32(), INTEGERS, str),
    "d": (pa.float64(), FLOATS, lambda v: f"double('{v}')"),
    "f": (pa.float32(), FLOATS, lambda v: f"float('{v}')"),
    "price": (pa.decimal128(9, 2), [decimal.Decimal(v) for v in ("-0.05", "0", "7", "7.10", "1234567.89")], str),
    "ok": (pa.bool_(), [False, True], str),
    "raw": (pa.binary(), [b"", b"\0", b"a", b"\x9f\xff"], lambda v: f"X'{v.hex()}'"),
    "day": (pa.date32(), [datetime.date(1500, 1, 1), *(t.date() for t in TIMES)], lambda v: f"DATE '{v}'"),
    "ts": (pa.timestamp("us", "UTC"), TIMES, lambda v: f"TIMESTAMP '{v}'"),
    "wall": (pa.timestamp("us"), TIMES, lambda v: f"TIMESTAMP_NTZ '{v}'"),
}


def write(rng, path, form):
    """Writes a few rows, with few values in each column, so that many files can be ruled out."""
    columns = {}
    for name, (kind, values, _) in COLUMNS.items():
        if form == "orc" and name == "ts":  # Spark cannot read ORC's zoned type.
            kind = pa.timestamp("us")
        few = [*rng.sample(values, rng.randint(1, 2)), None]
        if rng.random() < 0.9:
            columns[name.upper() if rng.random() < 0.1 else name] = pa.array(rng.choices(few, k=4), kind)
    columns["user"] = pa.array([{"age": rng.choice(INTEGERS)}, None] * 2, pa.struct([("age", pa.int32())]))
    path.parent.mkdir(parents=True, exist_ok=True)
    (pyarrow.orc if form == "orc" else pyarrow.parquet).write_table(pa.table(columns), path)


def condition(rng, depth=0):
    if depth < 2 and rng.random() < 0.35:
        return f"({condition(rng, depth + 1)} {rng.choice(['AND', 'OR'])} {condition(rng, depth + 1)})"
    name = rng.choice([*COLUMNS, "id", "ts", "user.age", "part"])
    _, values, spell = COLUMNS.get(name, COLUMNS["small"])
    a, b = (spell(rng.choice(values)) for _ in range(2))
    unusual = [
        f"{name} IS NULL",
        f"NOT ({name} = {a})",
        f"{name} <=> NULL",
        f"{name} NOT IN ({a}, {b})",
        f"try_cast({name} AS string) = '7'",
        f"try_cast(id AS int) = {rng.choice(INTEGERS)}",
        f"small {rng.choice('<=>')} 6.5",
        f"f {rng.choice('<=>')} 0.1D",
        f"to_date(ts) = '{rng.choice(TIMES).date()}'",
        f"day >= TIMESTAMP '{rng.choice(TIMES)}'",
        f"ts < '{rng.choice(TIMES)}'",
    ]
    usual = [
        f"{name} {rng.choice(['=', '=', '<=>', '<', '<=', '>', '>='])} {a}",
        f"{a} {rng.choice(['=', '<', '<=', '>', '>='])} {name}",
        f"{name} BETWEEN {a} AND {b}",
        f"{name} IN ({a}, {b}, NULL)",
    ]
    return rng.choice(unusual if rng.random() < 0.25 else usual)


@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_the_same_rows_on_and_off(spark, tmp_path, form):
    rng = random.Random(f"{SEED} {form}")
    paths = [tmp_path / f"part={rng.choice([0, 7])}" / f"{i} é%41.{form}" for i in range(14)]
    for path in paths[:10]:
        write(rng, path, form)
    chunkdex("create", tmp_path, "--key", "id", "--key", "n", "--key", "d", "--key", "ts", "--key", "price", "--tokens", "text")
    wall = "timestamp" if form == "orc" else "timestamp_ntz"
    schema = f"""id string, text string, n long, small int, d double, f float, price decimal(9, 2), ok boolean, raw binary,
        day date, ts timestamp, wall {wall}, user struct<age: int>"""
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "LEGACY")
    narrowed = 0
    for number in range(QUERIES):
        if number % 10 == 0:
            for path in rng.sample(paths, 2):  # new or changed
                write(rng, path, form)
            rng.choice(paths).unlink(missing_ok=True)
            if rng.random() < 0.5:
                chunkdex("refresh", tmp_path)
            spark.conf.set("spark.sql.session.timeZone", rng.choice(["UTC", "America/New_York", "Asia/Kathmandu"]))
            # Spark's own use of statistics would hide a file that was wrongly skipped.
            spark.conf.set(f"spark.sql.{form}.filterPushdown", "false")
            spark.read.schema(schema).format(form).load(str(tmp_path)).createOrReplaceTempView("t")
        query = f"SELECT input_file_name(), id, n FROM t WHERE {condition(rng)}"
        rows, files = compare(spark, lambda query=query: spark.sql(query))
        narrowed += rows > 0 and files > 0
    assert narrowed > QUERIES // 4
