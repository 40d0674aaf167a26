#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Measures recommenders, and rewrites the figures in the docs.

From the project's root, on an idle machine:
    benchmarks/recommend.py beauty [--peer-epochs 20]    # Amazon Beauty, from ../shared/data, beside a SASRec in PyTorch
    benchmarks/recommend.py million                      # the memory of a million made-up items
"""

import argparse
import csv
import json
import os
import random
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tables
import torch
from common import LOCKSTEP
from running import PUBLIC, history
from torch import nn

TOP, LENGTH, WIDTH, BATCH = 10, 50, 64, 256
JOB = {"task": "next_item", "data": {"train": "events.csv", "user": "user", "item": "item", "time": "time"}}
Histories = Sequence[Sequence[int]]


def write_events(folder: Path, users: Histories) -> None:
    rows = [(user, item, place) for user, items in enumerate(users) for place, item in enumerate(items)]
    random.Random(0).shuffle(rows)
    with (folder / "events.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("user", "item", "time"), *rows])
    (folder / "job.yaml").write_text(json.dumps(JOB))


def run(folder: Path, *words: object) -> tuple[float, float]:
    """The command's seconds, and its peak memory in GB."""
    started = time.monotonic()
    process = subprocess.Popen([LOCKSTEP, *map(str, words)], env=os.environ | {"LOCKSTEP_CACHE": str(folder / "cache")})
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e9


def scores(users: Histories, tops: Histories) -> list[str]:
    """HR@10 and NDCG@10 of each user's last item."""
    ranks = np.array([top.index(items[-1]) + 1 for items, top in zip(users, tops, strict=True) if items[-1] in top])
    return [f"{len(ranks) / len(users):.3f}", f"{(1 / np.log2(ranks + 1)).sum() / len(users):.3f}"]


def lockstep(users: Histories, kind: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_events(folder, [items[:-1] for items in users])
        seconds, _ = run(folder, "train", folder / "job.yaml", "--out", folder / "run", f"--set=model.type={kind}")
        run(folder, "recommend", folder / "run", folder / "events.csv", f"--top={TOP}", "--out", folder / "top.csv")
        tops = defaultdict(list)
        with (folder / "top.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                tops[int(row["user"])].append(int(row["item"]))
        epochs = [line["seconds"] for line in history(folder / "run")]
    found = scores(users, [tops[user] for user in range(len(users))])
    return [f"Lockstep, `{kind}`", *found, str(len(epochs)), f"{np.median(epochs):.1f}", f"{seconds:.0f}"]


def popularity(users: Histories) -> list[str]:
    order = [item for item, _ in Counter(item for items in users for item in items[:-1]).most_common(1000)]
    return [
        "popularity",
        *scores(users, [[item for item in order if item not in items[:-1]][:TOP] for items in users]),
        "",
        "",
        "",
    ]


class SasRec(nn.Module):
    """Id 0 is padding."""

    def __init__(self, items: int) -> None:
        super().__init__()
        self.items, self.places = nn.Embedding(items, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.entry = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(0.5))
        block = nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, 0.3, "gelu", batch_first=True)
        self.blocks = nn.TransformerEncoder(block, 2, enable_nested_tensor=False)
        for weight in (each for each in self.parameters() if each.dim() == 2):
            nn.init.normal_(weight, std=0.02)

    def forward(self, ids: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """The scores of all items, at the wanted places."""
        length = ids.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length)
        states = self.blocks(self.entry(self.items(ids) + self.places.weight[:length]), mask, is_causal=True)
        return states[wanted] @ self.items.weight.T


def padded(rows: Histories) -> torch.Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(items) for items in rows], batch_first=True)


def pytorch(users: Histories, epochs: int) -> list[str]:
    """It keeps each user's last two events from training, as is usual."""
    torch.manual_seed(0)
    model = SasRec(1 + max(map(max, users)))
    optimizer = torch.optim.Adam(model.parameters(), 2e-3, fused=True)
    started = time.monotonic()
    for batch in (rows for _ in range(epochs) for rows in torch.randperm(len(users)).split(BATCH)):
        ids = padded([users[user][:-2][-LENGTH - 1 :] for user in batch])
        real = ids[:, 1:] > 0
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(ids[:, :-1], real), ids[:, 1:][real]).backward()
        optimizer.step()
    seconds = time.monotonic() - started
    model.eval()
    tops = []
    with torch.inference_mode():
        for start in range(0, len(users), BATCH):
            known = [items[:-1] for items in users[start : start + BATCH]]
            ids = padded([items[-LENGTH:] for items in known])
            found = model(ids, torch.arange(ids.shape[1]) == (ids > 0).sum(1, keepdim=True) - 1)
            tops += found.scatter(1, nn.functional.pad(padded(known), (0, 1)), -torch.inf).topk(TOP).indices.tolist()
    return ["SASRec in PyTorch", *scores(users, tops), str(epochs), f"{seconds / epochs:.1f}", f"{seconds:.0f}"]


def beauty(peer_epochs: int) -> None:
    users = [[int(word) for word in line.split()[1:]] for line in (PUBLIC / "beauty/Beauty.txt").read_text().splitlines()]
    rows = [lockstep(users, "sasrec"), lockstep(users, "two_tower"), pytorch(users, peer_epochs), popularity(users)]
    header = ["model", "HR@10", "NDCG@10", "epochs", "seconds an epoch", "seconds in all"]
    tables.rewrite("beauty", tables.table(header, rows, "One run each."))
    ours, theirs = (f"{rows[at][2]} in {rows[at][5]} s" for at in (0, 2))
    tables.rewrite(
        "beauty in short", f"On Amazon Beauty, its recommender reaches an NDCG@10 of {ours}, and a SASRec in PyTorch {theirs}."
    )


def million() -> None:
    """Every item occurs once, and a million further events are of popular ones."""
    draw = np.random.default_rng(0)
    items = draw.permutation(np.concatenate([np.arange(1_000_000), draw.zipf(1.3, 1_000_000) % 1_000_000]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_events(folder, items.reshape(-1, 100).tolist())
        commands = {
            "train": run(folder, "train", folder / "job.yaml", "--out", folder / "run", "--set=train.epochs=1"),
            "recommend": run(folder, "recommend", folder / "run", folder / "events.csv", "--out", folder / "top.csv"),
        }
    rows = [[f"`{name}`", f"{seconds:.0f}", f"{peak:.2f}"] for name, (seconds, peak) in commands.items()]
    tables.rewrite("million items", tables.table(["command", "seconds", "peak GB"], rows, "One run each."))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["beauty", "million"])
    parser.add_argument("--peer-epochs", type=int, default=20)
    args = parser.parse_args()
    if args.kind == "beauty":
        beauty(args.peer_epochs)
    else:
        million()
