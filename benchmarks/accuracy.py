#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/boosting" "$0" "$@"'
"""The error of a job that names only its data and label, beside CatBoost and LightGBM at their defaults.

From the project's root, on an idle machine:
    benchmarks/accuracy.py [TABLE...] [--set KEY=VALUE]... [--json]
    benchmarks/accuracy.py million     # made-up rows; CatBoost is left out, since it takes far longer

The public tables are read from ../shared/data, and skipped if they are not there. Every fifth row is the test set, unless the
table was published with one. The error is 1 - AUC for two classes, the log loss for more, and the RMSE for numbers, computed
here from what `lockstep predict` writes. A time is a whole `lockstep train` from the CSV file, or a peer's `fit` from memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics

ROOT = Path(__file__).resolve().parent.parent
LOCKSTEP = os.environ.get("LOCKSTEP", str(ROOT / "lockstep"))
PUBLIC = ROOT.parent / "shared/data"
ADULT = "age work weight education years marital occupation relationship race sex gain loss hours country income"


class Table(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    label: str
    task: str

    def classes(self) -> list:
        return sorted(self.train[self.label].unique())

    def error(self, answers: np.ndarray) -> float:
        """`answers` has a number for each test row, or a probability for each row and class."""
        true = self.test[self.label]
        if self.task == "regression":
            return float(metrics.root_mean_squared_error(true, answers))
        if self.task == "binary":
            return float(1 - metrics.roc_auc_score(true == self.classes()[1], answers[:, 1]))
        return float(metrics.log_loss(true, answers / answers.sum(1, keepdims=True), labels=self.classes()))


def fifths(rows: pd.DataFrame, label: str, task: str) -> Table:
    tested = np.arange(len(rows)) % 5 == 4
    return Table(rows[~tested], rows[tested], label, task)


def adult() -> Table:
    train, test = (
        pd.read_csv(PUBLIC / "adult" / name, names=ADULT.split(), skipinitialspace=True, comment="|")
        for name in ("adult.data", "adult.test")
    )
    return Table(train, test.assign(income=test.income.str.rstrip(".")), "income", "binary")


def million() -> Table:
    """30 numbers, some skewed or missing, and 10 categories. Half of them decide the label, by steps and products."""
    random, count = np.random.default_rng(0), 1_250_000
    x = random.standard_normal((30, count))
    ids = [random.zipf(1.3, count) % size for size in (3, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)]
    logit = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) * (x[4] < 0) * 2 + np.abs(x[5]) - 1.5 + 0.2 * x[6:15].sum(0)
    logit += sum(0.4 * random.standard_normal(each.max() + 1)[each] for each in ids[::2]) + (ids[0] == 1) * x[6]
    x[::5] = np.exp(x[::5])
    x[2::7][random.random((4, count)) < 0.05] = np.nan
    rows = pd.DataFrame({f"n{i}": each.round(4) for i, each in enumerate(x)})
    rows = rows.assign(**{f"c{i}": "v" + pd.Series(each).astype(str) for i, each in enumerate(ids)})
    return fifths(rows.assign(y=(random.logistic(size=count) < logit).astype(int)), "y", "binary")


TABLES: dict[str, Callable[[], Table]] = {
    "adult": adult,
    "german-credit": lambda: fifths(pd.read_csv(PUBLIC / "german-credit/credit.csv"), "default", "binary"),
    "letter": lambda: fifths(pd.read_csv(PUBLIC / "letter/letter.csv"), "letter", "multiclass"),
    "wine-quality": lambda: fifths(pd.read_csv(PUBLIC / "wine-quality/winequality-white.csv", sep=";"), "quality", "regression"),
    "diamonds": lambda: fifths(pd.read_csv(PUBLIC / "diamonds/diamonds.csv"), "price", "regression"),
    "million": million,
}


def lockstep(table: Table, settings: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: str) -> None:
            env = os.environ | {"LOCKSTEP_CACHE": f"{folder}/cache"}
            done = subprocess.run([LOCKSTEP, *words], cwd=folder, env=env, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stderr[-2000:]}\nlockstep {words[0]} exited with {done.returncode}")

        table.train.to_csv(f"{folder}/train.csv", index=False)
        table.test.drop(columns=table.label).to_csv(f"{folder}/test.csv", index=False)
        job = {"data": {"train": "train.csv", "label": table.label}, "task": table.task}
        Path(folder, "job.yaml").write_text(json.dumps(job))
        started = time.monotonic()
        run("train", "job.yaml", "--out=run", *(f"--set={each}" for each in settings))
        seconds = time.monotonic() - started
        numeric = table.task == "regression"
        run("predict", "run", "test.csv", "--out=out.csv", *([] if numeric else ["--all-probabilities"]))
        wanted = "prediction" if numeric else [f"probability_{name}" for name in table.classes()]
        return table.error(pd.read_csv(f"{folder}/out.csv")[wanted].to_numpy()), seconds


def peer(table: Table, library: str) -> tuple[float, float]:
    rows = pd.concat([table.train, table.test]).drop(columns=table.label)
    words = list(rows.select_dtypes(exclude="number"))
    rows[words] = rows[words].fillna("").astype(str).astype("category")
    numeric = table.task == "regression"
    if library == "LightGBM":
        model = (lightgbm.LGBMRegressor if numeric else lightgbm.LGBMClassifier)(verbose=-1)
    else:
        kind = catboost.CatBoostRegressor if numeric else catboost.CatBoostClassifier
        model = kind(verbose=0, cat_features=words, allow_writing_files=False)
    started = time.monotonic()
    model.fit(rows[: len(table.train)], table.train[table.label])
    seconds = time.monotonic() - started
    return table.error((model.predict if numeric else model.predict_proba)(rows[len(table.train) :])), seconds


def compare(name: str, settings: list[str]) -> dict:
    """Each side's error and seconds."""
    table = TABLES[name]()
    libraries = ["LightGBM"] if name == "million" else ["CatBoost", "LightGBM"]
    sides = {"Lockstep": lockstep(table, settings)} | {library: peer(table, library) for library in libraries}
    figures = ", ".join(f"{side} {error:.5g} in {seconds:.0f} s" for side, (error, seconds) in sides.items())
    print(f"{name}: {figures}", file=sys.stderr, flush=True)
    return {"rows": len(table.train), "task": table.task, "sides": sides}


def mean_ratio(results: dict[str, dict], library: str) -> float:
    """The geometric mean of Lockstep's error over the library's, on the public tables."""
    sides = [each["sides"] for name, each in results.items() if name != "million"]
    return float(np.exp(np.mean([np.log(each["Lockstep"][0] / each[library][0]) for each in sides])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", choices=list(TABLES))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to lockstep train")
    parser.add_argument("--json", action="store_true", help="print all figures as one object")
    args = parser.parse_args()
    names = [name for name in args.tables or list(TABLES)[:-1] if name == "million" or (PUBLIC / name).exists()]
    found = {name: compare(name, args.set) for name in names}
    means = {library: mean_ratio(found, library) for library in ("CatBoost", "LightGBM") if set(names) - {"million"}}
    if args.json:
        print(json.dumps({"tables": found, "means": means}))
    elif means:
        print("error, as a geometric mean:", ", ".join(f"{ratio:.3f} of {library}'s" for library, ratio in means.items()))
