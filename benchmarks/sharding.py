#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Each rank's peak memory with and without cluster.shard_optimizer. It rewrites its table in docs/performance.md.

From the project's root, with 12 GB of memory and 4 GB of disk to spare:
    benchmarks/sharding.py

Four ranks on this host train a perceptron with 400 MB of weights under Adam, for two steps an epoch. A figure is the most that
a process ever had resident, as the kernel reports it at the exit.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from common import LOCKSTEP, Layer
from safetensors import safe_open
from tables import rewrite, table
from workloads import Images

RANKS = 4
BLOCK: list[Layer] = [{"linear": 4904}, "relu"]
LAYERS: list[Layer] = ["flatten", *5 * BLOCK, {"linear": 10}]
CASES = {"off": ["--set=checkpoint.enabled=false"], "on": [], "on, and resumed": ["--resume", "--set=train.epochs=2"]}


def peaks(folder: Path, out: Path, flags: list[str]) -> list[float]:
    """In MB, by rank."""
    command = [LOCKSTEP, "train", str(folder / "job.yaml"), "--out", str(out), *flags]
    place = {"LOCKSTEP_WORLD_SIZE": str(RANKS), "LOCKSTEP_MEETING_FILE": str(folder / f"meeting-{uuid.uuid4()}")}
    with open(folder / "output", "w") as output:
        ranks = [
            subprocess.Popen(command, env=os.environ | place | {"LOCKSTEP_RANK": str(rank)}, stdout=output, stderr=output)
            for rank in range(RANKS)
        ]
        ends = [os.wait4(rank.pid, 0) for rank in ranks]
    if any(status for _, status, _ in ends):
        sys.exit((folder / "output").read_text()[-2000:])
    return [usage.ru_maxrss * 1024 / 1e6 for _, _, usage in ends]


def distance(one: Path, other: Path) -> float:
    """Between two models, as a share of the first one's norm."""
    with safe_open(one, "pt") as first, safe_open(other, "pt") as second:
        pairs = [(first.get_tensor(name), second.get_tensor(name)) for name in first.keys()]  # noqa: SIM118
    return float(sum((a - b).square().sum() for a, b in pairs) / sum(a.square().sum() for a, _ in pairs)) ** 0.5


def main(folder: Path) -> None:
    job = Images(32, 16, LAYERS).write_job(folder)
    (folder / "job.yaml").write_text(json.dumps(job | {"train": job["train"] | {"epochs": 1}}))
    rows = []
    for case, flags in CASES.items():
        found = []
        for sharded in "false", "true":
            if "--resume" not in flags:
                shutil.rmtree(folder / sharded, ignore_errors=True)
            found.append(peaks(folder, folder / sharded, [*flags, f"--set=cluster.shard_optimizer={sharded}"]))
        least = min(whole - own for whole, own in zip(*found, strict=True))
        rows.append([case, *(", ".join(f"{peak:.0f}" for peak in each) for each in found), f"{least:.0f}"])
    apart = distance(folder / "false/model.safetensors", folder / "true/model.safetensors")
    header = ["checkpoints", "each rank's peak, MB", "sharded", "least saving, MB"]
    rewrite("sharding", table(header, rows, f"One run each. The two resumed models differ by {apart:.0e} of their norm."))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
