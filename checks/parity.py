#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/python" "$0" "$@"'
"""Does Lockstep, on any layout, reach the weights that single-process PyTorch reaches?

From the project's root:
    checks/parity.py '--replicas 1' '--replicas 3' '--procs 2'
    checks/parity.py --sparse '--procs 3 --set cluster.shard_optimizer=true'
    checks/parity.py --launcher 'mpirun -n 2' ''
"""

import argparse
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from common import Layer, fashion, image_job, image_tensor, sequential, train, write_images
from safetensors.torch import load_file, save_file

TOLERANCE = 1e-3  # error, as a share of how far training moved the weights
SHUFFLED_ROWS = 401
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "adagrad": torch.optim.Adagrad,
    "rmsprop": torch.optim.RMSprop,
}


@dataclass(frozen=True)
class Case:
    name: str
    layers: list[Layer]
    optimizer: dict
    rows: int
    batch_size: int
    epochs: int


# Row counts leave a last batch of one or two rows, so some workers get none.
CASES = [
    Case("mlp-adam", ["flatten", {"linear": 64}, "tanh", {"linear": 10}], {"type": "adam", "lr": 1e-3}, 501, 50, 2),
    Case(
        "cnn-sgd",
        [{"conv2d": {"channels": 8, "kernel": 3}}, "tanh", {"max_pool2d": 2}, "flatten", {"linear": 10}],
        {"type": "sgd", "lr": 0.01, "momentum": 0.9},
        224,
        37,
        2,
    ),
]


def flat(weights: dict[str, torch.Tensor]) -> torch.Tensor:
    return torch.cat([weights[name].flatten() for name in sorted(weights)]).clone()


def prepare(case: Case, folder: Path) -> tuple[dict, torch.Tensor, torch.Tensor]:
    """Writes the data and first weights; returns the job, the weights that PyTorch reaches, and the first ones."""
    images, labels = fashion(case.rows)
    write_images(folder / "train.parquet", images, labels)
    torch.manual_seed(0)
    model = sequential(case.layers)
    save_file(model.state_dict(), folder / "start.safetensors")
    start = flat(model.state_dict())
    settings = dict(case.optimizer)
    optimizer = OPTIMIZERS[settings.pop("type")](model.parameters(), **settings)
    for _ in range(case.epochs):
        for x, y in zip(
            image_tensor(images).split(case.batch_size), torch.from_numpy(labels).split(case.batch_size), strict=True
        ):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
    job = image_job(case.layers, case.optimizer, epochs=case.epochs, batch_size=case.batch_size, shuffle=False)
    job["model"]["init"] = "start.safetensors"
    return job, flat(model.state_dict()), start


def run(job: dict, folder: Path, layout: str, launcher: str, rows: int) -> torch.Tensor:
    """Trains, makes sure that the layout was really used and no row was missed, and returns the weights."""
    out = f"run{len(list(folder.glob('run*')))}"
    for epoch in train(job, folder, layout, launcher, out):
        asked = {name: int(count) for name, count in re.findall(r"--(procs|replicas) (\d+)", layout)} | {"rows": rows}
        if any(epoch[name] != count for name, count in asked.items()) or (launcher and epoch["procs"] < 2):
            sys.exit(f"asked for {launcher} {asked}, but the history says {epoch}")
    return flat(load_file(folder / out / "model.safetensors"))


def shuffled_job(folder: Path, sparse: bool) -> dict:
    """A job that PyTorch cannot replay, since the order is ours: one worker is its oracle."""
    settings = {"epochs": 2, "batch_size": 40, "seed": 3, "clip_norm": 0.05}
    if not sparse:
        write_images(folder / "train.parquet", *fashion(SHUFFLED_ROWS))
        return image_job(CASES[0].layers, {"type": "sgd", "lr": 0.5}, **settings)
    ids = np.random.default_rng(0).integers(0, 30, (3, SHUFFLED_ROWS))
    pq.write_table(
        pa.table({"a": ids[0], "b": ids[1], "x": ids[2] / 30, "label": (ids[0] + ids[1]) % 2}), folder / "train.parquet"
    )
    columns = {name: {"type": "category", "hash_buckets": 50} for name in "ab"}
    return {
        "data": {"train": "train.parquet", "label": "label", "columns": columns},
        "task": "binary",
        "model": {"type": "deepfm"},
        "optimizer": {"type": "sgd", "lr": 0.5},
        "train": settings,
    }


def check(cases: list[Case], layouts: list[str], launcher: str = "", sparse: bool = False) -> bool:
    errors = []

    def judge(name: str, job: dict, folder: Path, rows: int, expected: torch.Tensor, start: torch.Tensor) -> None:
        for layout in layouts:
            errors.append(((run(job, folder, layout, launcher, rows) - expected).norm() / (expected - start).norm()).item())
            print(f"{name:16} {layout:28} error {errors[-1]:.1e}")

    for case in cases:
        with tempfile.TemporaryDirectory() as name:
            job, expected, start = prepare(case, Path(name))
            judge(case.name, job, Path(name), case.rows, expected, start)
            sequential(case.layers).load_state_dict(load_file(Path(name, "run0", "model.safetensors")))  # names and shapes
    for kind in ["dense", "sparse"][: 1 + sparse]:
        with tempfile.TemporaryDirectory() as name:
            job = shuffled_job(Path(name), kind == "sparse")
            halfway = job | {"train": job["train"] | {"epochs": 1}}
            expected, start = (run(each, Path(name), "--replicas 1", "", SHUFFLED_ROWS) for each in (job, halfway))
            judge(f"shuffled-{kind}", job, Path(name), SHUFFLED_ROWS, expected, start)
    held = all(error < TOLERANCE for error in errors)
    print(f"{'holds' if held else 'FAILS'}: worst error {max(errors):.1e}, tolerance {TOLERANCE:.0e}")
    return held


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--launcher", default="", help="a command to put before lockstep")
    parser.add_argument("--sparse", action="store_true", help="add a recommender with embedding tables")
    parser.add_argument("layouts", nargs="+", help="flags for lockstep train, one quoted string per layout")
    args = parser.parse_args()
    sys.exit(not check(CASES, args.layouts, args.launcher, args.sparse))
