"""A small search whose trials are the same on any layout."""

import csv
import json
import random
from pathlib import Path

TRIALS = 4


def search(folder: Path) -> Path:
    """Writes the job and its table. The job as it stands hardly learns, and each model is over 1 MiB."""
    draw = random.Random(0).gauss
    rows = [(draw(0, 1), draw(0, 1)) for _ in range(400)]
    (folder / "table.csv").write_text("a,b,y\n" + "".join(f"{a},{b},{a * b > 0}\n" for a, b in rows))
    space = {"optimizer.lr": {"low": 0.001, "high": 0.01, "log": True}}
    job = {
        "data": {"train": "table.csv", "label": "y", "validation": 0.25},
        "model": {"type": "mlp", "hidden": [600, 500]},
        "optimizer": {"lr": 1e-7},
        "train": {"epochs": 4},
        "cluster": {"replicas": 1, "threads": 1},
        "tune": {"trials": TRIALS, "sampler": "random", "prune": False, "space": space},
    }
    (folder / "search.yaml").write_text(json.dumps(job))
    return folder / "search.yaml"


def trials(run: Path) -> list[dict[str, str]]:
    with (run / "trials.csv").open() as table:
        return [{key: value for key, value in row.items() if key != "seconds"} for row in csv.DictReader(table)]
