#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Lockstep on two Spark executors of 1 core and 1 GB. From the project's root, after `mvn verify`, on an idle machine.

file     rows/s with Spark's default flags, beside `lockstep train --procs 2`: in epochs 2 to 5, and once the JVMs are warm
mllib    the time of a whole fit to 0.85 accuracy on Fashion-MNIST, beside MLlib's perceptron of the same shape
large    five million rows
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import fashion, image_job, train, write_images
from running import history
from submitting import TWO_EXECUTORS, Spark, step

LAYERS: list[str | dict] = ["flatten", {"linear": 128}, "relu", {"linear": 10}]
TARGET = 0.85
ROUNDS = 3
PERIODS = {"epochs 2 to 5": slice(1, 5), "epochs 21 to 40": slice(20, 40)}
USUAL_JVM = "--add-modules=jdk.incubator.vector"  # as spark-submit has it, which gives MLlib its fastest BLAS in Java


def submit(folder: Path, *steps: str) -> str:
    spark = Spark(jvm=USUAL_JVM)
    env = os.environ | spark.env | {"SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(spark.submit(folder, TWO_EXECUTORS, *steps), cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr[-4000:])
    return done.stdout


def figure(name: str, output: str) -> float:
    return float(re.findall(rf"{name} (\S+)", output)[0])


def images(folder: Path, epochs: int) -> dict:
    for name, split, rows in ("train", "train", 60_000), ("test", "t10k", 10_000):
        write_images(folder / f"{name}.parquet", *fashion(rows, split))
        # One row group would be one Spark partition.
        pq.write_table(pq.read_table(folder / f"{name}.parquet"), folder / f"{name}.parquet", row_group_size=5000)
    return image_job(LAYERS, {"type": "adam", "lr": 0.002}, epochs=epochs, batch_size=128) | {"checkpoint": {"enabled": False}}


def rate(lines: list[dict]) -> float:
    return sum(line["rows"] for line in lines) / sum(line["seconds"] for line in lines)


def file(folder: Path) -> None:
    job = images(folder, max(period.stop for period in PERIODS.values()))
    ratios: dict[str, list[float]] = {name: [] for name in PERIODS}
    for index in range(ROUNDS):
        submit(folder, step("fit", {"job": json.dumps(job)}, data="train.parquet", out=f"spark{index}"))
        runs = history(folder / f"spark{index}"), train(job, folder, "--procs 2 --replicas 1", out=f"file{index}")
        for name, period in PERIODS.items():
            ours, theirs = (rate(lines[period]) for lines in runs)
            ratios[name].append(ours / theirs)
            print(f"{name}: Spark {ours:.0f} rows/s, from a file {theirs:.0f}", flush=True)
    print("median ratio", ", ".join(f"{statistics.median(each):.2f} in {name}" for name, each in ratios.items()))


def mllib(folder: Path) -> None:
    """MLlib cannot report as it goes, so it gets twice the iterations until it arrives, or has taken three times as long."""
    tables = {"data": "train.parquet", "validation": "test.parquet"}
    job = images(folder, 2) | {"schedule": "cosine"}
    ours = figure("fitted in", submit(folder, step("fit", {"job": json.dumps(job)}, out="run", **tables)))
    print(f"Lockstep: {history(folder / 'run')[-1]['val_accuracy']:.4f} after {ours:.0f} s", flush=True)
    iterations, accuracy, seconds = 15, 0.0, 0.0
    while accuracy < TARGET and seconds < 3 * ours:
        iterations *= 2
        output = submit(folder, step("mllib", None, layers="784,128,10", iterations=iterations, **tables))
        accuracy, seconds = figure("accuracy", output), figure("fitted in", output)
        print(f"MLlib: {accuracy:.4f} after {iterations} iterations and {seconds:.0f} s ({seconds / ours:.1f}x)", flush=True)


def large(folder: Path) -> None:
    random = np.random.default_rng(0)
    (folder / "rows").mkdir()
    for part in range(10):
        x, ids = random.standard_normal((500_000, 20), np.float32), random.integers(0, 1000, 500_000)
        columns = {f"n{i}": x[:, i] for i in range(20)} | {
            "shop": np.char.add("s", ids.astype(str)),
            "label": x[:, 0] + ids % 2 > 0.5,
        }
        pq.write_table(pa.table(columns), folder / f"rows/{part}.parquet", row_group_size=100_000)
    params = {"epochs": 1, "batchSize": 4096, "settings": ["model.type=mlp"]}
    output = submit(folder, step("fit", params, data="rows", out="run"))
    [line] = history(folder / "run")
    seconds = figure("fitted in", output)
    print(
        f"{line['rows']:,} rows: fitted in {seconds:.0f} s, with {line['seconds']:.0f} s for the epoch; loss {line['loss']:.3f}"
    )


if __name__ == "__main__":
    cases = {"file": file, "mllib": mllib, "large": large}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(cases))
    args = parser.parse_args()
    for name in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))
