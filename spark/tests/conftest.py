"""One Spark session for all the tests. CHUNKDEX_SPARK_JAR names the extension, and CHUNKDEX_BINARY the program."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

MANUAL = Path(__file__).parents[2] / "docs" / "engines.md"
LOGGING = """
rootLogger.level = warn
rootLogger.appenderRef.file.ref = file
appender.file.type = File
appender.file.name = file
appender.file.fileName = {}
"""


def chunkdex(*arguments, env=None):
    subprocess.run([os.environ["CHUNKDEX_BINARY"], *map(str, arguments)], check=True, env={**os.environ, **(env or {})})


def skipped(frame):
    """Returns how many files the plan says that it skips."""
    return sum(map(int, re.findall(r"skipped (\d+) of", frame._jdf.queryExecution().sparkPlan().toString())))


def compare(spark, make):
    """Checks that make() has the same rows with the extension off and on. Returns their number, and the files skipped."""
    answers = []
    for enabled in ["false", "true"]:
        spark.conf.set("spark.chunkdex.enabled", enabled)
        frame = make()
        answers.append(sorted(map(repr, frame.collect())))
        assert enabled == "true" or skipped(frame) == 0
    assert answers[0] == answers[1], frame._jdf.queryExecution().toString()
    return len(answers[0]), skipped(frame)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="session")
def spark(home):
    (home / "log4j2.properties").write_text(LOGGING.format(home / "driver.log"))
    options = f"-Dlog4j2.configurationFile={home}/log4j2.properties -Duser.timezone=Pacific/Kiritimati -XX:TieredStopAtLevel=1"
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": options,
        "spark.driver.extraClassPath": os.environ["CHUNKDEX_SPARK_JAR"],
        "spark.sql.extensions": "io.chunkdex.spark.ChunkdexExtensions",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()
