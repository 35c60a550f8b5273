"""Times the lookup of one GUID in a running Spark session, with the extension off and on.

    spark.py LAKE EXTENSION_JAR

LAKE is a folder of Parquet files with GUIDs in request_id. It is copied twice, with Bloom filters and
without, into the temporary folder. CHUNKDEX_BINARY names the program.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql.functions import col

WARM_UPS, RUNS = 5, 9


def copy_lake(lake: Path, into: Path, bloom: bool) -> list[str]:
    """Copies and indexes the lake, and returns a GUID from each file."""
    into.mkdir()
    guids = []
    for path in sorted(lake.glob("*.parquet")):
        table = pq.read_table(path)
        filters = {"request_id": {"ndv": table.num_rows, "fpp": 0.01}} if bloom else None
        pq.write_table(table, into / path.name, compression="zstd", bloom_filter_options=filters)
        guids.append(table["request_id"][table.num_rows // 2].as_py())
    subprocess.run([os.environ["CHUNKDEX_BINARY"], "create", into, "--key", "request_id"], check=True, capture_output=True)
    return guids


def measure(spark: SparkSession, folder: Path, guids: list[str]) -> dict[bool, list[float]]:
    """Returns each run's milliseconds. Off and on take turns, so that both meet the same load."""
    table = spark.read.parquet(str(folder))
    times: dict[bool, list[float]] = {False: [], True: []}
    for guid in random.Random(1).choices(guids, k=WARM_UPS + RUNS):
        for enabled, taken in times.items():
            spark.conf.set("spark.chunkdex.enabled", enabled)
            began = time.perf_counter()
            rows = table.where(col("request_id") == guid).collect()
            taken.append(1000 * (time.perf_counter() - began))
            if [row.request_id for row in rows] != [guid]:
                raise AssertionError(f"{guid} gave {rows}")
    return {enabled: taken[WARM_UPS:] for enabled, taken in times.items()}


def main(lake: str, jar: str) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.extraClassPath", jar)
        .config("spark.sql.extensions", "io.chunkdex.spark.ChunkdexExtensions")
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .getOrCreate()
    )
    for bloom in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "lake")
            times = measure(spark, folder, copy_lake(Path(lake), folder, bloom))
        off, on = statistics.median(times[False]), statistics.median(times[True])
        print(f"{'with' if bloom else 'without'} Bloom filters: off {off:.0f} ms, on {on:.0f} ms, {off / on:.1f} times faster")


if __name__ == "__main__":
    main(*sys.argv[1:])
