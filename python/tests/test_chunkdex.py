import datetime
import decimal
import os
import re
import subprocess
import uuid
from pathlib import Path

import chunkdex
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "engines.md"
AWKWARD = [
    *["", " padded ", '"quoted"', "a,", "two\nlines", "cr\r", "\0nul", "tab\t", "--limit", "-", "-5", "sep=,"],
    *["'; DROP TABLE t; --", "$(touch x)", "\ufeffmark", "é😀", "back\\slash", "x" * 300_000],
]


def indexed(folder, **tables):
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), folder / f"{name}.parquet")
    ds = chunkdex.open(folder)
    ds.create(key="request_id")
    return ds


@pytest.fixture
def logs(tmp_path):
    files = {
        "a": {"request_id": ["r1", "r2"], "status": [200, 500], "city, state": ["x", "y"]},
        "day 2%41/b é": {"request_id": ["r3", "r42"], "status": [500, 404], "city, state": ["z", None]},
    }
    return indexed(tmp_path / "logs", **files)


def ids(table):
    return sorted(table["request_id"].to_pylist())


def test_keywords_are_flags(logs):
    assert ids(logs.lookup(["r1", "r2", "r3"], key="request_id", where="status = 500")) == ["r2", "r3"]
    assert ids(logs.lookup(where=["status = 500", "request_id < 'r3'"], limit=None, indexed_only=True)) == ["r2"]
    assert logs.lookup("r1", select=["city, state", "status"], per_value=False).to_pylist() == [
        {"city, state": "x", "status": 200}
    ]
    assert logs.lookup("r1", select="status,request_id").column_names == ["status", "request_id"]
    assert logs.lookup(["r1", "no"], per_value=True).to_pydict() == {"value": ["r1", "no"], "rows": [1, 0]}
    assert logs.locate("r42")["rows"].to_pylist() == [2]


def test_searching(tmp_path):
    now = datetime.datetime.now(datetime.timezone.utc)
    times = [now - datetime.timedelta(hours=h) for h in (1, 2, 30)]
    ds = indexed(tmp_path, a={"request_id": ["r1", "r2", "r3"], "at": times, "note": ["Timed OUT", "fine", "timeouts"]})
    ds.create(all=True, substrings=["note"], time="at", freshness="full")
    assert ids(ds.lookup("out", all=True, ignore_case=True)) == ["r1"]
    assert ids(ds.lookup("imeou", key="note", contains=True)) == ["r3"]
    assert ids(ds.lookup(since=datetime.timedelta(hours=6), until=times[0])) == ["r2"]
    assert ds.lookup(order_by=["at:desc", "note"])["request_id"].to_pylist() == ["r1", "r2", "r3"]
    assert ds.lookup("r1", count_by="note").to_pylist() == [{"note": "Timed OUT", "rows": 1}]
    assert ds.lookup("absent", count_by="note").num_rows == 0
    assert ds.lookup("r2", matches=True)["_columns"].to_pylist() == [["request_id"]]


@pytest.mark.filterwarnings("error")
def test_no_match_is_an_empty_table(logs):
    for values in ["absent", [], [None], iter([])]:
        table = logs.lookup(values)
        assert (table.num_rows, table.column_names) == (0, ["request_id", "status", "city, state"])
        assert logs.files(values) == []
    assert logs.lookup().num_rows == 4


def test_any_text_survives(tmp_path):
    ds = indexed(tmp_path, a={"request_id": [*AWKWARD, "padded", "quoted", "a", "two", "nul", "mark"]})
    assert ids(ds.lookup(AWKWARD)) == sorted(AWKWARD)
    for value in AWKWARD:
        assert ids(ds.lookup(value)) == [value]


def test_a_million_values(logs):
    assert ids(logs.lookup(f"r{i}" for i in range(2, 1_000_002))) == ["r2", "r3", "r42"]


def test_columns_of_values(logs):
    values = ["r1", None, "r3"]
    for column in [pa.chunked_array([values]), pd.Series(values), pd.Series(values).dropna().to_numpy(), pl.Series(values)]:
        assert ids(logs.lookup(column)) == ["r1", "r3"]
    for table in [pd.DataFrame({"id": values}), pl.DataFrame({"id": values}), pa.table({"id": values}), [("r1",)]]:
        with pytest.raises(TypeError):
            logs.lookup(table)


def test_types_reach_pandas_polars_and_duckdb(tmp_path):
    row = {
        "request_id": "r1",
        "n": 2**62 + 1,
        "ratio": 0.1,
        "price": decimal.Decimal("1.50"),
        "day": datetime.date(2026, 1, 2),
        "ts": datetime.datetime(2026, 1, 2, 3, 4, 5, 6, datetime.timezone.utc),
        "raw": b"\x9f\x00",
        "guid": uuid.UUID(int=7),
        "ok": True,
        "tags": ["a", "b"],
        "user": {"name": "x"},
    }
    ds = indexed(tmp_path, a=pa.Table.from_pylist([row]))
    for key in list(row)[:-2]:
        assert ds.lookup(row[key], key=key).to_pylist() == [row], key
    table = ds.lookup("r1")
    assert table.to_pandas()["n"][0] == row["n"]
    assert pl.from_arrow(table).select("price", "ts").row(0) == (row["price"], row["ts"])
    assert duckdb.from_arrow(table).select("guid, user.name").fetchall() == [(row["guid"], "x")]


def test_errors_have_the_programs_message(logs, tmp_path):
    with pytest.raises(chunkdex.Error, match=r"request_idd.*request_id"):
        logs.lookup("r1", key="request_idd")
    with pytest.raises(chunkdex.Error, match="unknown flag: --no-such"):
        logs.lookup("r1", no_such=[])
    with pytest.raises(chunkdex.Error, match="absent"):
        chunkdex.open(tmp_path / "absent").status()
    with pytest.raises(chunkdex.Error, match="nowhere"):
        logs.sql("SELECT * FROM nowhere")
    with pytest.warns(chunkdex.ChunkdexWarning, match="--key does nothing") as caught:
        logs.lookup(key="status")
    assert caught[0].filename == __file__


def test_another_program_is_not_taken_for_no_match(logs, monkeypatch):
    monkeypatch.setattr(chunkdex._program, "_find", lambda: "false")
    with pytest.raises(chunkdex.Error, match="code 1"):
        logs.lookup("r1")


def test_an_incomplete_answer_raises(logs):
    Path(logs.data, "cut.parquet").write_bytes(Path(logs.data, "a.parquet").read_bytes()[:-20])
    with pytest.raises(chunkdex.IncompleteError, match=r"cut\.parquet") as caught:
        logs.lookup("r1")
    assert ids(caught.value.partial) == ["r1"]
    for call in [lambda: logs.files("absent"), lambda: logs.sql("SELECT * FROM data"), logs.refresh]:
        with pytest.raises(chunkdex.IncompleteError, match=r"cut\.parquet"):
            call()


def test_an_index_kept_elsewhere(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.csv").write_text("request_id,n\nr1,1\n")
    ds = chunkdex.open(tmp_path / "data", index=tmp_path / "index")
    ds.create(key=["request_id", "n"], statistics=["request_id", "n"])
    version = ds.status()["version"]
    (tmp_path / "data" / "b.csv").write_text("request_id,n\nr2,2\n")
    assert ds.lookup("r2", indexed_only=True).num_rows == 0
    ds.refresh()
    assert ids(ds.lookup("r2", indexed_only=True)) == ["r2"]
    assert ds.status()["version"] > version
    assert sorted(path.name for path in (tmp_path / "data").iterdir()) == ["a.csv", "b.csv"]
    joined = chunkdex.sql("-- both\nSELECT count(*) AS n FROM a JOIN b USING (n)", {"a": ds, "b": ds}, no_indexes=True)
    assert joined.to_pylist() == [{"n": 2}]
    assert ds.sql("CREATE MATERIALIZED VIEW v AS SELECT n, count(*) FROM t GROUP BY 1", table="t").num_rows == 0


def recipe(language, heading):
    section = MANUAL.read_text().split(f"\n## {heading}\n")[1]
    return re.search(f"```{language}\n(.*?)```", section, re.DOTALL)[1]


def test_the_manuals_python(logs, monkeypatch):
    monkeypatch.chdir(Path(logs.data).parent)
    names = {}
    exec(recipe("python", "Python"), names)
    assert sorted(names["frame"]["request_id"]) == sorted(names["polars_frame"]["request_id"]) == ["r2", "r3"]
    assert names["statuses"] == [(500, 2)]
    assert names["totals"].to_pylist() == [{"n": 2}]
    assert names["scanned"]["status"].to_list() == [404]


@pytest.mark.parametrize(("value", "want"), [("r42", "r42,404,NULL"), ("absent", "")])
def test_the_manuals_duckdb(logs, value, want):
    path = f"{Path(chunkdex.__file__).parent / 'bin'}{os.pathsep}{os.environ['PATH']}"
    script = recipe("sh", "DuckDB").replace("r42", value).replace("duckdb <<", "duckdb -bail -csv -noheader <<")
    done = subprocess.run(
        ["bash", "-c", script], cwd=Path(logs.data).parent, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip()) == (0, want), done.stderr
