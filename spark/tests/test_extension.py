import contextlib
import datetime
import json
import os
import re
import socket
import subprocess
import time
import urllib.request

import pyarrow as pa
import pyarrow.fs
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from conftest import MANUAL, chunkdex, compare, skipped
from py4j.java_gateway import get_field, set_field


def write_logs(folder, files=20):
    folder.mkdir(parents=True)
    for i in range(files):
        pq.write_table(pa.table({"request_id": [f"r{i}", f"r{i + 40}"], "status": [i, None]}), folder / f"{i}.parquet")
    return str(folder)


@pytest.fixture
def logs(tmp_path):
    folder = write_logs(tmp_path / "logs")
    chunkdex("create", folder, "--key", "request_id")
    return folder


@contextlib.contextmanager
def setting(spark, name, value):
    spark.conf.set(name, value)
    try:
        yield
    finally:
        spark.conf.unset(name)


def test_the_manuals_example(spark, logs, tmp_path, capsys):
    names = {}
    example = re.search("```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    spark.conf.set("spark.chunkdex.enabled", "true")
    exec(example.replace('"logs"', repr(logs)), names)
    assert (
        f"FileScan parquet chunkdex(index={tmp_path.as_uri()}/logs/_chunkdex/, skipped 19 of 20 files)" in capsys.readouterr().out
    )
    assert [row.status for row in names["rows"].collect()] == [None]
    scan = names["rows"]._jdf.queryExecution().executedPlan().collectLeaves().head()
    assert scan.metrics().apply("numFiles").value() == 1


def test_what_is_pushed(spark, logs):
    spark.read.parquet(logs).createOrReplaceTempView("logs")
    many = ", ".join(f"'x{i}'" for i in range(500))
    for query, want in {
        f"SELECT * FROM logs WHERE request_id IN ('r1', 'r42', {many})": (2, 18),
        "SELECT * FROM logs WHERE " + " OR ".join(f"request_id = 'x{i}'" for i in range(200)): (0, 20),
        "SELECT * FROM logs WHERE status BETWEEN 3 AND 5 OR request_id = 'r42'": (4, 16),
        "SELECT * FROM logs WHERE status < 2 AND upper(request_id) = 'R1'": (1, 18),
        "SELECT * FROM logs WHERE status < 2 OR upper(request_id) = 'R9'": (3, 0),
        "SELECT count(*) FROM logs WHERE request_id = 'absent'": (1, 20),
        "SELECT * FROM logs a JOIN logs b USING (status) WHERE a.request_id = 'r1' AND b.request_id IN ('r1', 'r2')": (1, 37),
    }.items():
        assert compare(spark, lambda query=query: spark.sql(query)) == want, query[:100]
    assert compare(spark, lambda: spark.read.parquet(logs).where("_metadata.file_size > 0 AND _metadata.row_index = 1")) == (
        20,
        0,
    )
    assert compare(spark, lambda: spark.read.parquet(f"{logs}/1*.parquet").where("request_id = 'r1'")) == (1, 10)


def test_a_file_replaced_by_one_of_the_same_size_and_time(spark, logs, tmp_path):
    table, path = spark.read.parquet(logs), tmp_path / "logs" / "1.parquet"
    before = path.stat()
    path.write_bytes((tmp_path / "logs" / "2.parquet").read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert compare(spark, lambda: table.where("request_id = 'r42'")) == (2, 18)
    # Now it is Spark's listing that is behind.
    path.touch()
    chunkdex("refresh", logs)
    assert compare(spark, lambda: table.where("request_id = 'r3'")) == (1, 18)


def test_a_partitioned_table(spark, tmp_path):
    for day in (1, 2):
        write_logs(tmp_path / f"day={day}", files=3)
    chunkdex("create", tmp_path, "--key", "request_id")
    spark.sql(
        f"CREATE TABLE days (request_id string, status long, day int) USING parquet PARTITIONED BY (day) LOCATION '{tmp_path}'"
    )
    spark.sql("MSCK REPAIR TABLE days")
    assert compare(spark, lambda: spark.sql("SELECT * FROM days WHERE request_id = 'r1'")) == (2, 4)
    assert compare(spark, lambda: spark.sql("SELECT * FROM days WHERE request_id = 'r1' AND day = 2")) == (1, 2)
    assert (
        compare(spark, lambda: spark.sql("SELECT * FROM days WHERE request_id = 'r1' AND day = (SELECT max(id) FROM range(3))"))[
            0
        ]
        == 1
    )
    assert compare(spark, lambda: spark.read.parquet(f"{tmp_path}/day=1").where("request_id = 'r1'")) == (1, 2)


def nanoseconds(n):
    return pa.array([1_767_225_600_000_000_000 + n], pa.timestamp("ns"))


@pytest.mark.parametrize(
    ("form", "files", "schema", "where"),
    [
        ("parquet", [{"c": ["2026-03-07T23:00:00-05:00"]}], "c string", "c < '2026-03-08'"),
        ("parquet", [{"c": ["A"]}], "c string COLLATE UTF8_LCASE", "c = 'a'"),
        ("parquet", [{"c": [1]}, {"other": [1]}], "c long DEFAULT 5", "c = 5"),
        ("parquet", [{"c": ["a"]}], "c char(3)", "c = 'a  '"),
        ("parquet", [{"c": pa.array([257], pa.int32())}], "c byte", "c = 1"),
        ("parquet", [{"c": pa.array([1], pa.int32())}], "c date", "c = '1970-01-02'"),
        ("parquet", [{"c": [{"x": 1}], "c.x": [2]}], "c struct<x: long>, `c.x` long", "c.x = 1"),
        ("parquet", [{"c": nanoseconds(999)}], "c timestamp", "c = '2026-01-01T00:00:00Z'"),
        ("orc", [{"c": nanoseconds(0)}], "c timestamp", "c < '2025-12-31T23:00:00Z'"),
        ("orc", [{"c": [7.9]}], "c long", "c = 7"),
        ("orc", [{"c": [10]}, {"c": ["9"]}], "c string", "c < '2'"),
        ("orc", [{"_col0": [7]}, {"c": [1]}], "c long", "c = 7"),
    ],
)
def test_what_spark_reads_differently_is_not_skipped(spark, tmp_path, form, files, schema, where):
    for i, columns in enumerate(files):
        if form == "orc":
            pyarrow.orc.write_table(pa.table(columns), tmp_path / f"{i}.orc")
        else:
            pq.write_table(pa.table(columns), tmp_path / f"{i}.parquet", use_deprecated_int96_timestamps=True)
    chunkdex("create", tmp_path, "--key", where.split()[0])
    spark.sql("DROP TABLE IF EXISTS odd")
    spark.sql(f"CREATE TABLE odd ({schema}) USING {form} LOCATION '{tmp_path}'")
    with setting(spark, f"spark.sql.{form}.filterPushdown", "false"):
        assert compare(spark, lambda: spark.sql(f"SELECT * FROM odd WHERE {where}")) == (1, 0)


def test_orcs_char_read_as_a_string(spark, tmp_path):
    orc, path = spark._jvm.org.apache.orc, spark._jvm.org.apache.hadoop.fs.Path
    for name, kind in {"padded": "char(5)", "plain": "string"}.items():  # Only ORC's own writer makes a CHAR.
        schema = orc.TypeDescription.fromString(f"struct<c:{kind}>")
        options = orc.OrcFile.writerOptions(spark._jsc.hadoopConfiguration()).setSchema(schema)
        writer, batch = orc.OrcFile.createWriter(path(f"{tmp_path}/{name}.orc"), options), schema.createRowBatch()
        get_field(batch, "cols")[0].setRef(0, name.encode(), 0, 3)
        set_field(batch, "size", 1)
        writer.addRowBatch(batch)
        writer.close()
    chunkdex("create", tmp_path, "--key", "c")
    assert compare(spark, lambda: spark.read.schema("c string").orc(str(tmp_path)).where("c = 'pad'")) == (1, 1)


def test_an_index_kept_elsewhere(spark, tmp_path):
    logs, index = write_logs(tmp_path / "a b+é%41"), str(tmp_path / "index")
    chunkdex("create", logs, "--key", "request_id", "--index", index)
    assert compare(spark, lambda: spark.read.option("chunkdex.index", index).parquet(logs).where("request_id = 'r42'")) == (1, 19)
    with setting(spark, "spark.chunkdex.index", index):
        assert compare(spark, lambda: spark.read.parquet(logs).where("request_id = 'r42'")) == (1, 19)


@pytest.mark.parametrize(
    ("program", "warning"),
    [
        (None, "no index"),
        ("", "Cannot run program"),
        ("echo broken >&2; exit 2", "exited with 2: broken"),
        ("echo not JSON", "Unrecognized token"),
        ("echo {}", "files"),
        ("exec sleep 60", "took longer"),
    ],
)
def test_a_failure_is_one_warning(spark, home, tmp_path, program, warning):
    logs = write_logs(tmp_path / "logs", files=3)
    if program is not None:
        chunkdex("create", logs, "--key", "request_id")
    if program:
        (tmp_path / "program").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "program").chmod(0o755)
    patience = "1s" if "sleep" in str(program) else "60s"
    with setting(spark, "spark.chunkdex.binary", str(tmp_path / "program")), setting(spark, "spark.chunkdex.timeout", patience):
        for _ in range(2):
            assert compare(spark, lambda: spark.read.parquet(logs).where("request_id = 'r42'")) == (1, 0)
    [line] = [line for line in (home / "driver.log").read_text().splitlines() if f"skips no files of file:{logs}" in line]
    assert warning in line


@contextlib.contextmanager
def server(variable, arguments, env=None):
    """Runs the program that a variable names, on a free port of loopback."""
    if variable not in os.environ:
        pytest.skip(f"set {variable} to run this")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ[variable], *(str(a).replace("PORT", str(port)) for a in arguments)]
    with subprocess.Popen(command, env={**os.environ, **(env or {})}) as process:
        try:
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def read_copy(spark, url, copy, times, options):
    """Reads url from a local copy whose files have the store's times, since Spark comes with no cloud's connector."""
    for name, modified in times.items():
        os.utime(copy / name, ns=(0, round(modified.timestamp() * 1000) * 1_000_000))
    scheme, bucket = re.match(r"(\w+)://(\w+)", url).groups()
    hadoop = spark._jsc.hadoopConfiguration()
    hadoop.set(f"fs.{scheme}.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
    hadoop.set(f"fs.viewfs.mounttable.{bucket}.linkFallback", copy.as_uri())
    hadoop.set("fs.viewfs.overload.scheme.target.file.impl", "org.apache.hadoop.fs.LocalFileSystem")
    (copy / "logs" / "_chunkdex").mkdir()
    frame = spark.read.options(**options).parquet(url)
    assert compare(spark, lambda: frame.where("request_id = 'r42'")) == (1, 2)
    assert skipped(frame.where("request_id = 'absent'")) == 3


def test_s3a(spark, tmp_path):
    write_logs(tmp_path / "copy" / "logs", files=3)
    user, secret = "localdev", "localdev-secret"
    login = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": secret, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with server("CHUNKDEX_MINIO", ["server", "--quiet", "--address", "127.0.0.1:PORT", tmp_path / "minio"], login) as address:
        retries = pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=10)  # It listens before it is ready.
        s3 = pyarrow.fs.S3FileSystem(
            access_key=user, secret_key=secret, region="us-east-1", endpoint_override=f"http://{address}",
            allow_bucket_creation=True, retry_strategy=retries,
        )  # fmt: skip
        s3.create_dir("lake")
        pyarrow.fs.copy_files(str(tmp_path / "copy"), "lake", destination_filesystem=s3)
        aws = {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": secret, "AWS_ENDPOINT_URL": f"http://{address}"}
        chunkdex("create", "s3://lake/logs/?region=us-east-1", "--key", "request_id", env=aws)
        times = {f"logs/{f.base_name}": f.mtime for f in s3.get_file_info(pyarrow.fs.FileSelector("lake/logs")) if f.is_file}
        options = {
            "fs.s3a.bucket.lake.endpoint": address,
            "fs.s3a.connection.ssl.enabled": "false",
            "fs.s3a.access.key": user,
            "fs.s3a.secret.key": secret,
        }
        read_copy(spark, "s3a://lake/logs", tmp_path / "copy", times, options)


def test_gs(spark, tmp_path):
    write_logs(tmp_path / "copy" / "pond" / "logs", files=3)
    flags = ["-scheme", "http", "-host", "127.0.0.1", "-port", "PORT", "-public-host", "127.0.0.1", "-backend", "memory"]
    with server("CHUNKDEX_FAKE_GCS", [*flags, "-log-level", "error", "-data", tmp_path / "copy"]) as address:
        with urllib.request.urlopen(f"http://{address}/storage/v1/b/pond/o") as listing:
            times = {o["name"]: datetime.datetime.fromisoformat(o["updated"][:23] + "Z") for o in json.load(listing)["items"]}
        chunkdex("create", "gs://pond/logs/", "--key", "request_id", env={"STORAGE_EMULATOR_HOST": address})
        program = tmp_path / "program"
        program.write_text(f'#!/bin/sh\nSTORAGE_EMULATOR_HOST={address} exec "$CHUNKDEX_BINARY" "$@"\n')
        program.chmod(0o755)
        with setting(spark, "spark.chunkdex.binary", str(program)):
            read_copy(spark, "gs://pond/logs", tmp_path / "copy" / "pond", times, {})
