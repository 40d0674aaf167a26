#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Classifies Banking77 with default settings, beside TF-IDF and logistic regression, and rewrites the figures in the docs.

From the project's root, on an idle machine that has ../shared/data:
    benchmarks/text.py
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tables
from common import LOCKSTEP
from running import PUBLIC
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

TRAIN, TEST = (PUBLIC / f"banking77/{part}.csv" for part in ("train", "test"))


def column(path: Path, name: str) -> np.ndarray:
    with path.open(newline="") as file:
        return np.array([row[name] for row in csv.DictReader(file)])


def lockstep() -> tuple[np.ndarray, float]:
    """The test rows' classes, and the seconds of the whole `train` command."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: object) -> None:
            env = os.environ | {"LOCKSTEP_CACHE": f"{folder}/cache"}
            subprocess.run([LOCKSTEP, *map(str, words)], env=env, check=True, capture_output=True)

        started = time.monotonic()
        run("train", TRAIN, "--label=category", f"--out={folder}/run")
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


if __name__ == "__main__":
    if not TRAIN.exists():
        sys.exit(f"Banking77 is not in {TRAIN.parent}")
    sides = {"Lockstep": lockstep(), "TF-IDF and logistic regression": tf_idf()}
    true = column(TEST, "category")
    rows = [[name, f"{np.mean(found == true):.3f}", f"{seconds:.0f}"] for name, (found, seconds) in sides.items()]
    tables.rewrite("text", tables.table(["model", "accuracy", "seconds"], rows, "One run each."))
    ours, theirs = (f"{accuracy} in {seconds} s" for _, accuracy, seconds in rows)
    tables.rewrite("text in short", f"On the sentences of Banking77 it reaches an accuracy of {ours}, and TF-IDF {theirs}.")
