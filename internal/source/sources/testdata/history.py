"""Writes a seeded history of a table, a step for each line of input.

    history.py deltalake|pyiceberg FOLDER SEED

After each step it prints what it did, and the rows as the library reads them.
"""

import datetime
import decimal
import json
import random
import sys
import warnings

import pyarrow as pa

warnings.simplefilter("ignore")
library, folder, seed = sys.argv[1], sys.argv[2], int(sys.argv[3])
rng = random.Random(seed)
ids = iter(range(10**6))
names = (f"c{n}" for n in range(10**6))
START = datetime.datetime(2024, 2, 28, tzinfo=datetime.UTC)
FIRST = pa.schema({
    "id": pa.int64(), "key": pa.string(), "part": pa.string(), "at": pa.timestamp("us", "UTC"), "small": pa.int32(),
    "price": pa.decimal128(9, 2), "info": pa.struct({"n": pa.int32(), "tags": pa.list_(pa.string())}),
})


def cell(name, kind):
    if name == "id":
        return next(ids)
    if name == "key":
        return f"k{rng.randrange(40)}"
    if rng.random() < 0.15:
        return None
    if name == "part":
        return rng.choice(["a", "b c", "50%", "x+y=z", "é"])
    if pa.types.is_struct(kind):
        return {field.name: cell(field.name, field.type) for field in kind}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return [cell("", kind.value_type) for _ in range(rng.randrange(3))]
    if pa.types.is_timestamp(kind):
        return START + datetime.timedelta(days=rng.randrange(3), microseconds=rng.randrange(2))
    if pa.types.is_decimal(kind):
        return decimal.Decimal(rng.randrange(-999, 999)) / 100
    return rng.randrange(9) if pa.types.is_integer(kind) else f"t{rng.randrange(9)}"


def rows(schema):
    return pa.Table.from_pylist([{f.name: cell(f.name, f.type) for f in schema} for _ in range(rng.randrange(5, 30))], schema)


def some():
    low = rng.randrange(next(ids))
    return rng.choice([f"key = 'k{rng.randrange(40)}'", f"id >= {low} AND id < {low + 15}", "part = 'b c'"])


class Delta:
    steps = ["append"] * 3 + ["delete", "update", "merge", "compact", "add_column", "checkpoint", "vacuum", "restore", "overwrite"]

    def __init__(self):
        import deltalake

        self.lib = deltalake
        self.partitions = [["part"], None, ["at", "part"]][seed % 3]
        settings = {"delta.enableChangeDataFeed": str(seed % 2 == 1).lower(), "delta.logRetentionDuration": "interval 0 days"}
        deltalake.write_deltalake(folder, rows(FIRST), partition_by=self.partitions, configuration=settings)
        self.restorable = 0

    def table(self):
        return self.lib.DeltaTable(folder)

    def schema(self):
        return pa.schema(self.table().schema().to_arrow())

    def read(self):
        return self.table().to_pyarrow_table()

    def append(self):
        self.lib.write_deltalake(folder, rows(self.schema()), mode="append")

    def delete(self):
        self.table().delete(some())

    def update(self):
        self.table().update({"key": f"'k{rng.randrange(40)}'"}, predicate=some())

    def merge(self):
        merger = self.table().merge(rows(self.schema()).slice(0, 1), "s.key = t.key", source_alias="s", target_alias="t")
        merger.when_matched_update({"key": "'merged'"}).when_not_matched_insert_all().execute()

    def compact(self):
        self.table().optimize.compact()

    def add_column(self):
        self.lib.write_deltalake(folder, rows(self.schema().append(pa.field(next(names), pa.int32()))), mode="append", schema_mode="merge")

    def checkpoint(self):
        self.table().create_checkpoint()
        self.table().cleanup_metadata()
        self.restorable = self.table().version()

    def vacuum(self):
        try:
            self.table().vacuum(0, dry_run=False, enforce_retention_duration=False)
        except self.lib.exceptions.DeltaError as error:
            if "unmasked nulls" not in str(error):  # it cannot vacuum a removed file whose partition is NULL
                raise
        self.restorable = self.table().version()

    def restore(self):
        if self.table().version() > self.restorable:
            self.table().restore(self.table().version() - 1)

    def overwrite(self):
        self.lib.write_deltalake(folder, rows(FIRST), mode="overwrite", schema_mode="overwrite", partition_by=self.partitions)


class Iceberg:
    steps = ["append"] * 4 + ["delete", "update", "compact", "add_column", "rename", "swap", "widen", "drop_and_add", "evolve_struct", "repartition", "roll_back"]

    def __init__(self):
        from pyiceberg.catalog.sql import SqlCatalog

        catalog = SqlCatalog("c", uri="sqlite:///:memory:")
        catalog.create_namespace("n")
        settings = {"format-version": str(2 - seed % 2), "commit.manifest-merge.enabled": str(seed % 3 == 0), "commit.manifest.min-count-to-merge": "3"}
        self.table = catalog.create_table("n.t", FIRST, location="file://" + folder, properties=settings)
        self.loose = ["small"]  # the integer columns that may be renamed or dropped
        self.append()

    def read(self):
        return self.table.scan().to_arrow()

    def append(self):
        self.table.append(rows(self.table.schema().as_arrow()))

    def delete(self):
        self.table.delete(some())

    def update(self):
        self.table.overwrite(rows(self.table.schema().as_arrow()), overwrite_filter=some())

    def compact(self):
        self.table.overwrite(self.read().cast(self.table.schema().as_arrow()))

    def add_column(self, name=None):
        from pyiceberg.types import IntegerType

        self.loose.append(name or next(names))
        self.table.update_schema().add_column(self.loose[-1], IntegerType()).commit()

    def rename(self):
        old, new = self.loose.pop(0), next(names)
        self.table.update_schema().rename_column(old, new).commit()
        self.loose.append(new)

    def swap(self):
        if len(self.loose) > 1:
            a, b = rng.sample(self.loose, 2)
            for old, new in (a, "spare"), (b, a), ("spare", b):
                self.table.update_schema().rename_column(old, new).commit()

    def widen(self):
        from pyiceberg.types import LongType

        self.table.update_schema().update_column(rng.choice(self.loose), LongType()).commit()

    def drop_and_add(self):
        name = self.loose.pop()
        self.table.update_schema().delete_column(name).commit()
        self.add_column(name)

    def evolve_struct(self):
        from pyiceberg.types import StringType

        first = self.table.schema().find_type("info").fields[0].name
        self.table.update_schema().rename_column(("info", first), next(names)).add_column(("info", next(names)), StringType()).commit()

    def repartition(self):
        fields = [field.name for field in self.table.spec().fields]
        if "part" not in fields:
            self.table.update_spec().add_identity("part").commit()
        elif self.table.format_version > 1:
            self.table.update_spec().remove_field("part").commit()

    def roll_back(self):
        current = self.table.current_snapshot()
        if current and current.parent_snapshot_id:
            self.table.manage_snapshots().rollback_to_snapshot(current.parent_snapshot_id).commit()


def spell(value):
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime.datetime) else str(value)


writer = None
for _ in sys.stdin:
    if writer is None:
        writer, did = (Delta if library == "deltalake" else Iceberg)(), "create"
    else:
        did = rng.choice(writer.steps)
        getattr(writer, did)()
    print(json.dumps({"did": did, "rows": writer.read().to_pylist()}, default=spell), flush=True)
