#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Kills or freezes one of three ranks at a random moment, and rewrites the figures in the docs.

From the project's root, on an idle machine; a run takes about ten seconds:
    benchmarks/recovery.py [--faults 50] [--restarts 5] [--seed 0]

Each fault has a run of its own, which is short enough for one lost or repeated step to show in its weights. Every fifth fault is
a freeze, and every other run has no checkpoints. Between them, the same job is killed under torchrun, which starts all ranks
again. A pause lasts from the signal to the line of the first step after it.
"""

import argparse
import os
import random
import signal
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tables
from parity import TOLERANCE
from recovering import BATCH, ROWS, STEPS, Follower, smooth_job, steps
from running import LOCKSTEP, Job, error, history

EPOCHS = 6
ELASTIC = ["--procs=3", "--min-procs=2"]
TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--no-python",
    "--nproc-per-node=3",
    "--max-restarts=1",
]
KILL, FREEZE, RESTART = "SIGKILL, with `--min-procs 2`", "SIGSTOP, with `--min-procs 2`", "SIGKILL, under torchrun"


@dataclass
class Outcome:
    pause: float
    repeated: int
    error: float


class Bench:
    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        model = {"type": "sequential", "layers": ["flatten", {"linear": 256}, "tanh", {"linear": 10}]}
        self.job = smooth_job(folder, model=model, train={"epochs": EPOCHS, "batch_size": BATCH, "log_every": 1})
        self.unbroken = folder / "unbroken"
        self.start(self.unbroken, [], ["--procs=3", "--set=checkpoint.keep=99"]).finish()

    def start(self, out: Path, under: list[str], flags: list[str]) -> Job:
        return Job([*under, LOCKSTEP, "train", self.job, "--out", out, *flags], self.folder, {})

    def run(self, fault: signal.Signals, under: list[str], flags: list[str]) -> Outcome:
        with tempfile.TemporaryDirectory(dir=self.folder) as temporary:
            out = Path(temporary) / "run"
            job = self.start(out, under, flags)
            try:
                log = Follower(job)
                log.expect("step 1:")
                victim = job.pid_of(self.chance.randrange(3))
                log.expect(f"step {self.chance.randrange(2, (EPOCHS - 1) * STEPS)}:")
                time.sleep(self.chance.uniform(0, 0.02))
                os.kill(victim, fault)
                began = time.monotonic()
                log.expect(r"(resuming after|starts afresh).*?step \d+: loss" if under else r"from memory.*?step \d+: loss")
                pause = time.monotonic() - began
                job.finish()
            finally:
                job.kill()
            counted = [(line["step"], line["rows"]) for line in history(out)]
            assert counted == [(STEPS * (epoch + 1), ROWS) for epoch in range(EPOCHS)], counted
            shown = steps(job)
            return Outcome(
                pause, len(shown) - len(set(shown)), error(out, self.unbroken, min(self.unbroken.glob("checkpoints/step-*")))
            )


def row(name: str, outcomes: list[Outcome]) -> list[str]:
    pauses = [each.pause for each in outcomes]
    repeated, worst = sum(each.repeated for each in outcomes), max(each.error for each in outcomes)
    return [name, str(len(outcomes)), f"{statistics.median(pauses):.2f}", f"{max(pauses):.2f}", str(repeated), f"{worst:.0e}"]


def main(faults: int, restarts: int, seed: int) -> None:
    outcomes: dict[str, list[Outcome]] = {KILL: [], FREEZE: [], RESTART: []}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), random.Random(seed))
        for index in range(faults):
            name, fault = (FREEZE, signal.SIGSTOP) if index % 5 == 4 else (KILL, signal.SIGKILL)
            outcome = bench.run(fault, [], [*ELASTIC, f"--set=checkpoint.enabled={str(index % 2 == 0).lower()}"])
            print(fault.name, outcome, flush=True)
            assert outcome.repeated == 0 and outcome.error < TOLERANCE
            outcomes[name].append(outcome)
            if len(outcomes[RESTART]) < (index + 1) * restarts // faults:
                outcomes[RESTART].append(bench.run(signal.SIGKILL, TORCHRUN, []))
    header = ["fault", "runs", "median pause, s", "longest", "steps taken twice", "worst error of the weights"]
    rows = [row(name, some) for name, some in outcomes.items() if some]
    tables.rewrite("recovery", tables.table(header, rows, f"The tolerance is {TOLERANCE:.0e}."))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--restarts", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    main(arguments.faults, arguments.restarts, arguments.seed)
