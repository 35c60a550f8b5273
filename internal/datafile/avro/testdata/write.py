"""write.py FOLDER CODEC...: writes the same rows with each codec, and prints them."""

import json
import random
import sys

import fastavro

point = {"type": "record", "name": "point", "fields": [{"name": "x", "type": "double"}, {"name": "tags", "type": {"type": "map", "values": "long"}}]}
fields = {"id": "long", "name": ["null", "string"], "either": ["null", "boolean", "long", "string"], "points": {"type": "array", "items": point}}
schema = {"type": "record", "name": "row", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
rng = random.Random(1)
rows = [
    {
        "id": rng.getrandbits(64) - 2**63,
        "name": rng.choice([None, "", f"é{n}"]),
        "either": rng.choice([None, True, n, "text"]),
        "points": [{"x": n + 0.5, "tags": {"k": k}} for k in range(rng.randrange(3))],
    }
    for n in range(2000)
]
for codec in sys.argv[2:]:
    with open(f"{sys.argv[1]}/{codec}", "wb") as out:
        fastavro.writer(out, schema, rows, codec=codec, sync_interval=2000)
for row in rows:
    sys.stdout.buffer.write(json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")
