"""Writes the small files beside it. Needs pyarrow."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.orc

HERE = Path(__file__).parent

TYPES = pa.table(
    {
        "id": ["k1", None, "mü"],
        "n": pa.array([-77, 501, None], pa.int32()),
        "ok": [True, None, False],
        "x": [float("nan"), 4.5, None],
        "raw": [b"\x01\x02", b"", None],
        "price": pa.array([Decimal("-0.05"), None, Decimal("12.50")], pa.decimal128(5, 2)),
        "long": pa.array([Decimal(71000000000000000002), Decimal(-(2**64)), None], pa.decimal128(38, 0)),
        "day": [date(1969, 12, 31), None, date(2025, 3, 1)],
        "at": [datetime(1969, 12, 31, 23, 59, 58, 500000), datetime(9999, 12, 31), None],
        "tags": [["a", None], [], None],
        "pairs": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())),
        "req": [{"id": "b"}, {"id": None}, None],
    }
)
pyarrow.orc.write_table(TYPES, HERE / "plain-0.11.orc", file_version="0.11")
pyarrow.orc.write_table(TYPES, HERE / "zlib.orc", compression="zlib", dictionary_key_size_threshold=1.0)

GROUPS = pa.table({"n": range(250), "word": [None if n % 7 == 0 else f"word {n % 50:020}" for n in range(250)]})
for codec in ["snappy", "lz4", "zstd"]:
    pyarrow.orc.write_table(
        GROUPS,
        HERE / f"groups-{codec}.orc",
        compression=codec,
        row_index_stride=100,
        dictionary_key_size_threshold=float(codec == "zstd"),
    )
