"""What the tests and the benchmark of recovery in memory share: a job whose steps can be compared, and ways to watch it."""

import json
import re
from pathlib import Path

from parity import TOLERANCE
from running import EXAMPLE, Job, JobTest, error, history, until

ENDLESS = "--set=train.epochs=100000"
ROWS, BATCH = 6000, 60
STEPS = ROWS // BATCH


def smooth_job(folder: Path, **sections: object) -> Path:
    """Rounding does not grow over thousands of its steps, and a step that is lost or repeated shows."""
    data = EXAMPLE.parent / "data"
    job = {
        "data": {
            "train": str(data / "fashion-mnist-train.parquet"),
            "validation": str(data / "fashion-mnist-test.parquet"),
            "label": "label",
            "columns": {"image": {"type": "tensor", "shape": [1, 28, 28], "scale": 0.00392157}},
        },
        "task": "multiclass",
        "model": {"type": "sequential", "layers": ["flatten", {"linear": 32}, "tanh", {"linear": 10}]},
        "optimizer": {"type": "adam", "lr": 1e-4},
        "train": {"epochs": 1, "batch_size": BATCH, "log_every": 10},
    }
    path = folder / "job.yaml"
    path.write_text(json.dumps(job | sections))
    return path


def steps(job: Job) -> list[int]:
    return [int(step) for step in re.findall(r"^step (\d+): loss", job.output(), re.M)]


class Follower:
    """Reads a job's output in order."""

    def __init__(self, job: Job) -> None:
        self.job, self.at = job, 0

    def expect(self, pattern: str, seconds: float = 90) -> re.Match[str]:
        """The next match, after the last one."""
        search = re.compile(pattern, re.S).search
        until(lambda: search(self.job.output(), self.at) or self.job.process.poll() is not None, seconds, self.job.output, 0.005)
        found = search(self.job.output(), self.at)
        assert found, f"{pattern} is not in: {self.job.output()[self.at :]}"
        self.at = found.end()
        return found

    def goes_on(self, ranks: int) -> None:
        self.expect(rf"going on from memory after step \d+, with {ranks} rank.*?step \d+: loss")


class RecoveringTest(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.job = smooth_job(self.folder)
        self.env["LOCKSTEP_HEARTBEAT_TIMEOUT"] = "3s"

    def assert_every_step_once(self) -> None:
        lines = history(self.out)
        self.assertEqual([(line["step"], line["rows"]) for line in lines], [(STEPS * (n + 1), ROWS) for n in range(len(lines))])

    def assert_as_if_unbroken(self, *given: str) -> None:
        """The model, or else the checkpoint of a run that was stopped, and every line of the history."""
        lines, oracle = history(self.out), self.folder / "unbroken"
        self.assert_every_step_once()
        flags = [*given, "--replicas=1", "--threads=1", "--set=checkpoint.keep=9999"]
        if (self.out / "model.safetensors").exists():
            self.train(*flags, job=self.job, out=oracle).finish()
            found, expected = self.out, oracle
        else:
            found = max(self.out.glob("checkpoints/step-*"))
            step = int(found.name.split("-")[1])
            flags += [f"--set=train.epochs={step // STEPS + 1}", f"--set=checkpoint.every_steps={step}"]
            self.train(*flags, job=self.job, out=oracle).finish()
            [expected] = oracle.glob(f"checkpoints/step-{step:012}-*")
        # Against one epoch's movement, so that a single step among thousands would show.
        [start] = oracle.glob(f"checkpoints/step-{lines[-1]['step'] - STEPS:012}-*")
        self.assertLess(error(found, expected, start), TOLERANCE)
        for line, unbroken in zip(lines, history(oracle), strict=False):
            self.assertAlmostEqual(line["loss"], unbroken["loss"], 4)
            self.assertAlmostEqual(line["val_loss"], unbroken["val_loss"], 4)
