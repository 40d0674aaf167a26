#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""The seconds from starting the command to its first training step, on the example, once it is built and staged."""

import statistics
import subprocess
import tempfile
import time

from running import EXAMPLE, LOCKSTEP

ROUNDS = 5


def first_step() -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(LOCKSTEP), "train", str(EXAMPLE), "--out", folder, "--set=train.epochs=1", "--set=train.log_every=1"]
        start = time.monotonic()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            [seconds] = [time.monotonic() - start for line in process.stderr or [] if line.startswith("step 1:")]
    return seconds


if __name__ == "__main__":
    _, *warm = (first_step() for _ in range(1 + ROUNDS))
    print(f"first step after {statistics.median(warm):.2f} s; from {min(warm):.2f} to {max(warm):.2f}")
