"""What the tests and the benchmark of recovery in memory share: a job whose steps can be compared, and ways to watch it."""

import json
import re
import socket
from pathlib import Path

from running import EXAMPLE, Job, until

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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
