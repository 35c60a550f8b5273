"""Runs Lance on the dataset at argv[1], with a command on each line of standard input.

"copy" makes the dataset from the Parquet files in argv[2], "index" builds its B-tree,
and a GUID is answered with the number of cells that are found.
"""

import functools
import sys
from pathlib import Path

import lance
import pyarrow.dataset


def main(uri: str, folder: str) -> None:
    store = {"allow_http": "true"}

    @functools.cache
    def opened() -> lance.LanceDataset:
        return lance.dataset(uri, storage_options=store)

    print("ready")
    for line in sys.stdin:
        match line.strip():
            case "copy":
                files = pyarrow.dataset.dataset(sorted(map(str, Path(folder).glob("*.parquet"))))
                lance.write_dataset(files.scanner().to_reader(), uri, storage_options=store)
                print("copied")
            case "index":
                opened().create_scalar_index("request_id", index_type="BTREE")
                print("indexed")
            case guid:
                found = opened().to_table(filter=f"request_id = '{guid}'")
                print(found.num_rows * found.num_columns)


main(*sys.argv[1:])
