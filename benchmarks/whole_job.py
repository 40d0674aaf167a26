#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""The whole job on a large raw file, by the clock, beside the same job written with pyarrow and PyTorch.

From the project's root, on an idle machine:
    benchmarks/whole_job.py [--rows 1000000] [--format csv|parquet] [--rounds 3]

The table has 20 numbers and 20 categories. `train` runs from the start of the process, with an empty cache, to the end of one
epoch of a 256-128 perceptron. `predict` runs from the start of the process to a CSV file with a line for each row.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from common import LOCKSTEP

NUMBERS, WORDS = [f"n{i}" for i in range(20)], [f"c{i}" for i in range(20)]
BATCH, DIM, HIDDEN = 1024, 8, [256, 128]


def write_table(path: Path, rows: int) -> np.ndarray:
    random = np.random.default_rng(0)
    numbers = random.standard_normal((len(NUMBERS), rows)).round(4)
    ids = [random.zipf(1.3, rows) % (10 * 10 ** (i % 4)) for i in range(len(WORDS))]
    labels = (numbers[0] * numbers[1] + ids[0] % 2 + 0.5 * random.standard_normal(rows) > 0.5).astype(int)
    words = [pc.binary_join_element_wise("v", pa.array(column).cast(pa.string()), "") for column in ids]
    table = pa.table(dict(zip(NUMBERS + WORDS + ["label"], [*numbers, *words, labels], strict=True)))
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    else:
        pyarrow.parquet.write_table(table, path)
    return labels


def pytorch(verb: str, data: Path) -> None:
    import torch
    from torch import nn

    table = (pyarrow.csv.read_csv if data.suffix == ".csv" else pyarrow.parquet.read_table)(data)
    numbers, saved = np.stack([table[name].to_numpy() for name in NUMBERS], 1, dtype=np.float32), data.with_name("peer.pt")
    if verb == "train":
        mean, deviation, values = numbers.mean(0), numbers.std(0), [pc.unique(table[name]) for name in WORDS]
        layers = [
            nn.Linear(len(NUMBERS) + DIM * len(WORDS), HIDDEN[0]),
            nn.ReLU(),
            nn.Linear(*HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN[1], 1),
        ]
        embedding, network = nn.Embedding(sum(map(len, values)), DIM, sparse=True), nn.Sequential(*layers)
        nn.init.normal_(embedding.weight, std=0.01)
    else:
        mean, deviation, values, embedding, network = torch.load(saved, weights_only=False)
    starts = np.cumsum([0, *map(len, values)])
    ids = torch.from_numpy(
        np.stack(
            [
                pc.index_in(table[name], known).to_numpy() + start
                for name, known, start in zip(WORDS, values, starts[:-1], strict=True)
            ],
            1,
        )
    )
    scaled = torch.from_numpy((numbers - mean) / deviation)

    def logits(rows: torch.Tensor) -> torch.Tensor:
        return network(torch.cat([scaled[rows], embedding(ids[rows]).flatten(1)], 1)).squeeze(1)

    if verb == "train":
        labels = torch.tensor(table["label"].to_numpy(), dtype=torch.float32)
        optimizers = torch.optim.Adam(network.parameters(), fused=True), torch.optim.SparseAdam(embedding.parameters())
        for rows in torch.randperm(len(labels)).split(BATCH):
            nn.functional.binary_cross_entropy_with_logits(logits(rows), labels[rows]).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
        torch.save((mean, deviation, values, embedding, network), saved)
    else:
        with torch.inference_mode():
            chance = torch.cat([logits(rows) for rows in torch.arange(len(ids)).split(4096)]).sigmoid().numpy()
        pyarrow.csv.write_csv(
            pa.table({"prediction": (chance > 0.5).astype(int), "probability": chance}), data.with_name("peer.csv")
        )


def seconds(*command: object, cache: Path) -> float:
    started = time.time()
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | {"LOCKSTEP_CACHE": str(cache)}
    )
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\n{command[:2]} exited with {done.returncode}")
    return time.time() - started


def compare(rows: int, suffix: str, rounds: int = 3) -> dict[str, tuple[float, float, float]]:
    """Prints and returns, for each verb, Lockstep's seconds, the script's, and their ratio."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data, job = folder / f"table.{suffix}", folder / "job.yaml"
        labels = write_table(data, rows)
        job.write_text(
            json.dumps(
                {
                    "data": {"train": data.name, "label": "label"},
                    "train": {"epochs": 1, "batch_size": BATCH},
                    "model": {"type": "mlp", "embedding_dim": DIM, "hidden": HIDDEN},
                }
            )
        )
        times = np.array(
            [
                [
                    seconds(*command, cache=folder / f"cache{index}")
                    for command in (
                        (LOCKSTEP, "train", job, "--out", folder / f"run{index}"),
                        (sys.executable, __file__, "--peer", "train", data),
                        (LOCKSTEP, "predict", folder / f"run{index}", data, "--out", folder / f"ours{index}.csv"),
                        (sys.executable, __file__, "--peer", "predict", data),
                    )
                ]
                for index in range(rounds)
            ]
        )
        ours, theirs = (
            (pyarrow.csv.read_csv(folder / name)["prediction"].to_numpy() == labels).mean() for name in ("ours0.csv", "peer.csv")
        )
    if ours < theirs - 0.01:
        sys.exit(f"accuracy {ours:.3f} against {theirs:.3f}, so the speed means nothing")
    medians, ratios = np.median(times, 0), np.median(times[:, 1::2] / times[:, ::2], 0)
    found = {verb: (medians[2 * at], medians[2 * at + 1], ratios[at]) for at, verb in enumerate(("train", "predict"))}
    for verb, (own, peer, ratio) in found.items():
        print(f"{verb:8} {suffix:8} lockstep {own:5.1f} s | pyarrow and PyTorch {peer:5.1f} s ({ratio:.2f}x)")
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        pytorch(args.peer[0], Path(args.peer[1]))
    else:
        compare(args.rows, args.format, args.rounds)
