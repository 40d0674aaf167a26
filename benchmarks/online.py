#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""The three buffers beside offline training on the heat example, at equal wall time. From the project's root, on an idle machine.

Each run ends at the deadline. Offline training draws from a fixed store of a tenth as many runs as the reservoir's study made,
and nothing more comes in. Figures are medians over the seeds.
"""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

from running import LOCKSTEP, ROOT, history

STEPS = 40


def run(seed: int, seconds: int, buffer: str, simulations: int = 100_000) -> tuple[float, float, int]:
    """The last validation loss, the batches per second, and the simulations that were started."""
    changes = [f"train.seed={seed}", f"buffer={buffer}", f"simulations={simulations}", "validation=5", "train.validate_every=50"]
    with tempfile.TemporaryDirectory() as out:
        flags = ["--out", out, f"--deadline={seconds}s", *(f"--set={change}" for change in changes)]
        done = subprocess.run([LOCKSTEP, "study", ROOT / "examples/heat/study.yaml", *flags], capture_output=True, text=True)
        if done.returncode != 75:
            raise SystemExit(done.stderr)
        lines = history(Path(out))
        started = len(list(Path(out).glob("logs/solvers/simulation-*")))
    return lines[-1]["val_loss"], lines[-1]["step"] / sum(line["seconds"] for line in lines), started


def compare(seed: int, seconds: int) -> dict[str, tuple[float, float, int]]:
    found = {kind: run(seed, seconds, f"{{type: {kind}, capacity: 4000, watermark: 200}}") for kind in ("reservoir", "firo")}
    stored = max(1, found["reservoir"][2] // 10)
    store = f"{{type: firo, capacity: {stored * STEPS}, watermark: {stored * STEPS}, pseudo_epochs: 1000000000}}"
    return found | {"fifo": run(seed, seconds, "fifo"), "offline": run(seed, seconds, store, stored)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=int, default=20)
    seeds = [compare(seed, parser.parse_args().seconds) for seed in range(3)]
    for name in seeds[0]:
        loss, rate, runs = (statistics.median(column) for column in zip(*(seed[name] for seed in seeds), strict=True))
        print(f"{name:10} validation loss {loss:.5f}, {rate:.0f} batches/s, {runs} simulations")
