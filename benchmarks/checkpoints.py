#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""How much a checkpoint every 10 s stalls a 100 MB model under Adam.

From the project's root, on an idle machine; a round takes under two minutes:
    benchmarks/checkpoints.py [--rounds 3]

Runs with and without checkpoints alternate. A shared machine's speed drifts by more than the stall, so each run is
compared with itself: its excess is the time that its steps took, over that of as many median steps.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import LOCKSTEP

SECONDS = 43
WARM_STEPS = 5
JOB = [
    "examples/fashion-mnist.yaml",
    "--set=model.layers=[flatten, {linear: 4600}, relu, {linear: 4700}, relu, {linear: 10}]",
    "--set=train={epochs: 1, steps_per_epoch: 1000000, batch_size: 128, log_every: 1}",
    "--set=optimizer.lr=0.0001",
]


def excess(checkpoint: str) -> tuple[float, int]:
    """Returns the share of time above the median step, and how many checkpoints were written."""
    with tempfile.TemporaryDirectory() as out:
        command = [LOCKSTEP, "train", *JOB, "--out", out, f"--set=checkpoint={checkpoint}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            steps: list[float] = []
            end = float("inf")
            for line in process.stderr or []:
                steps += map(float, re.findall(r"([\d.]+) ms/step", line))
                end = min(end, time.monotonic() + SECONDS) if steps else end
                if time.monotonic() > end:
                    process.kill()
        warm = steps[WARM_STEPS:]
        return statistics.mean(warm) / statistics.median(warm) - 1, len(list(Path(out).glob("checkpoints/step-*")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    stalls = []
    for _ in range(parser.parse_args().rounds):
        (saving, count), (plain, _) = excess("{every: 10s, keep: 9}"), excess("{enabled: false}")
        stalls.append(saving - plain)
        print(f"excess {saving:.1%} with {count} checkpoints, {plain:.1%} with none")
    print(f"stall: {statistics.median(stalls):.1%}")
