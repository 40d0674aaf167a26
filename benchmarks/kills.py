#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Kills a job with --overwrite at random moments, and checks the run folder after each.

From the project's root; a kill takes about ten seconds:
    benchmarks/kills.py [--kills 200] [--seed 0]

Every other kill comes at a random time. The rest come right after a random one of the job's renames and deletions, since
those moments are too short for a clock to hit. After each, the old model or the new one must load, and the same command
with --resume must end with the bytes of the unbroken job, which it cannot reach from the old job's checkpoints.
"""

import argparse
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from overwriting import Overwriting


def phase(job: Overwriting) -> str:
    """What the job was doing, from what it has left."""
    said = (job.folder / "output").read_text()
    if "epoch 2/2" in said and (any(job.run.glob(".lockstep-draft-*/model*")) or "rename model." in job.log.read_text()):
        return "the final save"
    if any(job.run.glob("checkpoints/.unfinished-*")):
        return "a checkpoint"
    if "training rows" in said:
        return "training" if "training with" in said else "clearing the folder"
    return "staging" if "reading" in said else "starting"


def kill(job: Overwriting, chance: random.Random, by_time: bool) -> None:
    """Tries again if the job ends first."""
    seconds = job.seconds
    while True:
        process = job.start(crash_after=0 if by_time else chance.randint(1, len(job.changes)))
        started = time.monotonic()
        try:
            process.wait(chance.uniform(0, seconds) if by_time else 300)
        except subprocess.TimeoutExpired:
            process.kill()
        if process.wait() == -signal.SIGKILL:
            return
        assert process.returncode == 0, (job.folder / "output").read_text()
        seconds = time.monotonic() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    outcomes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        job = Overwriting(Path(folder), rows=60_000, buckets=100_000)
        for index in range(arguments.kills):
            kill(job, chance, by_time=index % 2 == 0)
            outcome = phase(job), job.check()
            outcomes[outcome] += 1
            print(f"kill {index + 1}, during {outcome[0]}: the {outcome[1]} model loads", flush=True)
    for (during, model), count in sorted(outcomes.items()):
        print(f"{count:4} during {during}, leaving the {model} model")
    print(f"all {arguments.kills} resumed to the unbroken job's bytes")
