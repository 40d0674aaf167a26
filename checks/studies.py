"""A small study for the system tests, with the solvers in solvers/."""

import json
import subprocess
from pathlib import Path

SOLVERS = Path(__file__).resolve().parent / "solvers"
STEPS = 10


def c_solver(folder: Path, pause_ms: int = 0) -> dict[str, object]:
    subprocess.run(["cc", "-o", folder / "solver", SOLVERS / "solver.c"], check=True)
    return {"command": ["./solver", "{a}", "{b}", STEPS, pause_ms], "protocol": "pipe", "parallel": 3}


def study(folder: Path, solver: dict[str, object], **keys: object) -> Path:
    space = {"parameters": {"a": [0, 1], "b": [0, 0.1]}, "fields": {"u": 3}, "steps": STEPS}
    training = {"model": {"hidden": [8]}, "train": {"batch_size": 4, "validate_every": 50}}
    (folder / "study.yaml").write_text(json.dumps(space | training | {"solver": solver} | keys))
    return folder / "study.yaml"


def report(run: Path) -> dict:
    return json.loads((run / "study.json").read_text())
