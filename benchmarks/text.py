#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Classifies Banking77 beside what a Python user would write, and rewrites the figures in the docs.

From the project's root, on an idle machine that has ../shared/data:
    benchmarks/text.py plain             # default settings, beside TF-IDF and logistic regression
    benchmarks/text.py encoder FOLDER    # a Hugging Face encoder, fine-tuned, beside transformers
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tables
import torch
from common import LOCKSTEP
from running import PUBLIC
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from transformers import AutoModel, BertTokenizerFast, get_linear_schedule_with_warmup

EPOCHS, BATCH = 3, 32
TRAIN, TEST = (PUBLIC / f"banking77/{part}.csv" for part in ("train", "test"))


def column(path: Path, name: str) -> np.ndarray:
    with path.open(newline="") as file:
        return np.array([row[name] for row in csv.DictReader(file)])


def lockstep(settings: dict[str, object]) -> tuple[np.ndarray, float]:
    """The test rows' classes, and the seconds of the whole `train` command."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: object) -> None:
            env = os.environ | {"LOCKSTEP_CACHE": f"{folder}/cache"}
            subprocess.run([LOCKSTEP, *map(str, words)], env=env, check=True, capture_output=True)

        started = time.monotonic()
        flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        run("train", TRAIN, "--label=category", f"--out={folder}/run", *flags)
        seconds = time.monotonic() - started
        run("predict", f"{folder}/run", TEST, f"--out={folder}/out.csv")
        return column(Path(folder, "out.csv"), "prediction"), seconds


def tf_idf() -> tuple[np.ndarray, float]:
    texts, classes = column(TRAIN, "text"), column(TRAIN, "category")
    started = time.monotonic()
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LogisticRegression(C=20, max_iter=300)).fit(texts, classes)
    seconds = time.monotonic() - started
    return model.predict(column(TEST, "text")), seconds


def transformers(encoder: Path) -> tuple[np.ndarray, float]:
    """Mean pooling and a linear head. Each batch is padded to its own longest row."""
    texts = column(TRAIN, "text")
    names, classes = np.unique(column(TRAIN, "category"), return_inverse=True)
    started = time.monotonic()
    torch.manual_seed(0)
    tokenizer = BertTokenizerFast(tokenizer_file=str(encoder / "tokenizer.json"))
    body = AutoModel.from_pretrained(encoder, add_pooling_layer=False).train()
    head = torch.nn.Linear(body.config.hidden_size, len(names))

    def logits(batch: np.ndarray) -> torch.Tensor:
        tokens = tokenizer(batch.tolist(), padding=True, truncation=True, max_length=128, return_tensors="pt")
        mask = tokens["attention_mask"][..., None]
        return head((body(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1))

    batches = [rows.numpy() for _ in range(EPOCHS) for rows in torch.randperm(len(texts)).split(BATCH)]
    groups = [{"params": body.parameters(), "lr": 1e-4}, {"params": head.parameters(), "lr": 5e-3}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits(texts[rows]), torch.from_numpy(classes[rows])).backward()
        optimizer.step()
        schedule.step()
    seconds = time.monotonic() - started
    body.eval()
    with torch.inference_mode():
        found = torch.cat([logits(part).argmax(1) for part in np.array_split(column(TEST, "text"), 50)])
    return names[found.numpy()], seconds


def publish(block: str, sides: dict[str, tuple[np.ndarray, float]], sentence: str) -> None:
    true = column(TEST, "category")
    rows = [[name, f"{np.mean(found == true):.3f}", f"{seconds:.0f}"] for name, (found, seconds) in sides.items()]
    tables.rewrite(block, tables.table(["model", "accuracy", "seconds"], rows, "One run each."))
    tables.rewrite(f"{block} in short", sentence.format(*(f"{accuracy} in {seconds} s" for _, accuracy, seconds in rows)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    kinds = parser.add_subparsers(dest="kind", required=True)
    kinds.add_parser("plain")
    kinds.add_parser("encoder").add_argument("folder", type=Path)
    args = parser.parse_args()
    if not TRAIN.exists():
        sys.exit(f"Banking77 is not in {TRAIN.parent}")
    if args.kind == "plain":
        sides = {"Lockstep": lockstep({}), "TF-IDF and logistic regression": tf_idf()}
        publish("text", sides, "On the sentences of Banking77 it reaches an accuracy of {}, and TF-IDF {}.")
    else:
        text = {"type": "text", "encoder": str(args.folder.resolve())}
        tuning = {"data.columns.text": text, "train": {"epochs": EPOCHS, "batch_size": BATCH}}
        sides = {"Lockstep": lockstep(tuning), "transformers": transformers(args.folder)}
        publish("text encoder", sides, "Fine-tuning MiniLM there, it reaches {}, and transformers {}.")
