#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Staging time and unmapped memory for a 40-column table, at a tenth of the rows, at all, and staged already.

From the project's root, on an idle machine with 5 GB of free disk; it takes about ten minutes:
    benchmarks/staging.py [--rows 10000000] [--format csv|parquet]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
from common import LOCKSTEP

PIECE = 100_000


def piece(seed: int) -> pa.Table:
    """20 decimals, 9 counts, 10 long-tailed categories and a label."""
    random = np.random.default_rng(seed)
    columns = {f"x{i}": random.standard_normal(PIECE).round(3) for i in range(20)}
    columns |= {f"n{i}": random.zipf(2, PIECE) for i in range(9)}
    ids = [pa.array(random.zipf(1.2, PIECE) % 10 ** (2 + i % 5)).cast(pa.string()) for i in range(10)]
    columns |= {f"c{i}": pyarrow.compute.binary_join_element_wise("v", each, "") for i, each in enumerate(ids)}
    return pa.table(columns | {"label": (columns["x0"] + random.standard_normal(PIECE) > 0).astype(np.int64)})


def write(file: Path, rows: int) -> None:
    kind = pyarrow.csv.CSVWriter if file.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with kind(file, piece(0).schema) as writer:
        for seed in range(rows // PIECE):
            writer.write_table(piece(seed))


def train(name: str, file: Path, steps: int | None) -> tuple[float, float]:
    """Prints one line, and returns the seconds before training started, and the peak of unmapped memory in MB."""
    folder = file.parent
    job = {"data": {"train": file.name, "label": "label"}, "model": {"hidden": [32], "embedding_dim": 4}}
    (folder / "job.yaml").write_text(json.dumps(job | {"train": {"epochs": 1, "batch_size": 4096, "steps_per_epoch": steps}}))
    variables = os.environ | {"LOCKSTEP_JAVA_OPTS": "-Xmx1g", "LOCKSTEP_CACHE": str(folder / "cache")}
    start, staged, peak, log = time.time(), 0.0, 0, folder / "log"
    with log.open("w") as output:
        command = [LOCKSTEP, "train", f"{folder}/job.yaml", f"--out={folder}/run", "--overwrite"]
        process = subprocess.Popen(command, stderr=output, env=variables)
        while process.poll() is None:
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()))])
            staged = staged or ("training with" in log.read_text()) * (time.time() - start)
            time.sleep(0.1)
    if process.returncode:
        sys.exit(log.read_text())
    reused = "reusing staged blocks" in log.read_text()
    print(f"{name:18} staged in {staged:6.1f} s | peak unmapped {peak / 1024:5.0f} MB | reused {reused}", flush=True)
    return staged, peak / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, f"small.{args.format}"), Path(name, f"large.{args.format}")
        write(small, args.rows // 10)
        tenth, _ = train(f"{args.rows // 10:,} rows", small, None)
        write(large, args.rows)
        whole, _ = train(f"{args.rows:,} rows", large, None)
        print(f"ten times the rows took {whole / tenth:.1f} times as long")
        train("again, 10 steps", large, 10)
