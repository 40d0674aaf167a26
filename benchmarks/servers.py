#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Parameter servers at size. From the project's root, on an idle machine with 16 GB of memory and of disk.

memory   each process's peak resident memory, while a 4 GB table trains on two servers and is saved
adult    asynchronous DeepFM beside synchronous, on UCI Adult if ../shared/data has it

For speed: benchmarks/speed.py dlrm --flags='--procs 2 --ps 1 --distribute_strategy ps'
"""

import argparse
import contextlib
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import train
from running import ADULT, LOCKSTEP, PUBLIC, Job, history


def memory(folder: Path) -> None:
    ids = np.random.default_rng(0).zipf(1.05, 100_000) % 10**9
    pq.write_table(pa.table({"id": ids, "label": ids % 2}), folder / "train.parquet")
    data = {"train": "train.parquet", "label": "label", "columns": {"id": {"type": "category", "hash_buckets": 1 << 24}}}
    settings = {
        "optimizer": {"type": "sgd", "lr": 1},
        "train": {"epochs": 2, "batch_size": 1024},
        "checkpoint": {"at_epoch_end": False},
    }
    (folder / "job.yaml").write_text(json.dumps({"data": data, "model": {"type": "mlp", "embedding_dim": 64}} | settings))
    job = Job([LOCKSTEP, "train", "job.yaml", "--out=run", "--procs=2", "--ps=2"], folder, {})
    peaks: dict[str, int] = {}
    while job.process.poll() is None:
        time.sleep(0.2)
        for pid, variables in job.processes().items():
            with contextlib.suppress(OSError, KeyError, IndexError):
                peaks[variables["LOCKSTEP_RANK"]] = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
    job.finish()
    size = (folder / "run/model.safetensors").stat().st_size
    print(f"model {size / 1e9:.2f} GB, losses {[line['loss'] for line in history(folder / 'run')]}")
    for name, (_, kilobytes) in zip(["chief", "worker", "ps 0", "ps 1"], sorted(peaks.items()), strict=True):
        print(f"{name:7} {kilobytes * 1024 / 1e9:.2f} GB")


def adult(folder: Path) -> None:
    data = {"train": str(PUBLIC / "adult/adult.data"), "names": ADULT.split(), "label": "income"}
    job = {"data": data | {"label_map": {">50K.": ">50K", "<=50K.": "<=50K"}}, "model": "deepfm"}
    for strategy in "ps-sync", "ps":
        train(job, folder, f"--procs 2 --ps 2 --distribute_strategy {strategy}", out=strategy)
        scores = subprocess.check_output(
            [LOCKSTEP, "evaluate", folder / strategy, PUBLIC / "adult/adult.test", "--json", "--procs=2"]
        )
        print(f"{strategy:8} AUC {json.loads(scores)['auc']:.4f}")


if __name__ == "__main__":
    cases = {"memory": memory, "adult": adult}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(cases))
    for name in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))
