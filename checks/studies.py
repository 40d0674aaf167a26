"""A small study for the system tests, with the solvers in solvers/."""

import json
import os
import subprocess
from pathlib import Path

SOLVERS = Path(__file__).resolve().parent / "solvers"
STEPS = 10


def client_python() -> str:
    """A Python with only what the client needs. conda-forge has no Flight for the Arrow that goes with PyTorch."""
    prefix = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lockstep-client"
    if not (prefix / "bin/python").exists():
        packages = ["python=3.12", "numpy", "pyarrow-core", "libarrow-flight"]
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages], check=True)
    return str(prefix / "bin/python")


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
