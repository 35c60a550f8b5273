"""Runs DuckDB on MinIO.

peer_duckdb.py LAKE        answers each GUID on standard input with the number of cells found
peer_duckdb.py --sql SQL   prints the seconds that a query takes, and its number of rows
"""

import os
import sys
import time
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    # conda-forge's httpfs lies within the environment, and DuckDB has not signed it.
    packaged = next(Path(sys.prefix).glob("duckdb/extensions/**/httpfs.duckdb_extension"), None)
    db = duckdb.connect(
        config={
            "threads": 64,  # a thread waits for each request
            "autoinstall_known_extensions": False,
            "allow_unsigned_extensions": packaged is not None,
        }
    )
    db.load_extension(str(packaged or "httpfs"))
    for cache in ("parquet_metadata_cache", "enable_http_metadata_cache"):
        db.execute(f"SET {cache} = true")
    db.execute("SET enable_progress_bar = false")
    env = os.environ
    db.execute(
        "CREATE SECRET (TYPE s3, URL_STYLE 'path', USE_SSL false, ENDPOINT ?, REGION ?, KEY_ID ?, SECRET ?)",
        [env["AWS_ENDPOINT_URL"].removeprefix("http://"), env["AWS_REGION"], env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"]],
    )
    return db


def time_query(sql: str) -> None:
    db = connect()
    began = time.perf_counter()
    rows = db.execute(sql).fetchall()
    print(time.perf_counter() - began, len(rows))


def look_up(lake: str) -> None:
    db = connect()
    print("ready")
    for line in sys.stdin:
        # As a number, a time with a zone needs no further Python package.
        rows = db.execute(
            f"SELECT * REPLACE (epoch_us(ts) AS ts) FROM '{lake}/*.parquet' WHERE request_id = '{line.strip()}'"
        ).fetchall()
        print(sum(map(len, rows)))


if sys.argv[1] == "--sql":
    time_query(sys.argv[2])
else:
    look_up(sys.argv[1])
