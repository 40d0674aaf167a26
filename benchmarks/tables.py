#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Measures the tables of docs/performance.md on this machine, and rewrites them, docs/speed.svg and the README's figures.

From the project's root, on an idle machine:
    benchmarks/tables.py [speed] [eager] [job] [processes] [start] [accuracy] [--rounds 3]

Each section is written as soon as it is measured. In a page, it replaces what stands between `<!-- NAME -->` and `<!-- end -->`.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import floors
import numpy as np
import speed
import staging
import start
import whole_job
from running import ROOT
from workloads import WORKLOADS

PAGES = [ROOT / "docs/performance.md", ROOT / "README.md"]
PROCESSES = "--procs 2 --replicas 1"
SERVED = "--procs 2 --ps 1 --distribute_strategy ps"

# The text for each marked place of the pages.
Blocks = dict[str, str]


def processor() -> str:
    """A virtual machine's name for its processor may leave out the generation, which the family and model give."""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{speed.CORES} cores of {fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], remark: str) -> str:
    java = subprocess.check_output(["java", "--version"], text=True).split()[1]
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [header, *rows])
    return "\n".join([first, "|---" * len(header) + "|", *rest, "", f"On {processor()}, with Java {java}. {remark}"])


def span(ratios: Iterable[float]) -> str:
    low, *_, high = sorted(2 * [f"{ratio:.1f}" for ratio in ratios], key=float)
    return low if low == high else f"{low} to {high}"


def training_speed(args: argparse.Namespace) -> Blocks:
    workloads = {name: WORKLOADS[name] for name in args.workloads}
    runs = {name: speed.compare(name, each, speed.beside_pytorch(), args.rounds) for name, each in workloads.items()}
    peaks = floors.peak_rates()
    rows, shares = [], {}
    for name, workload in workloads.items():
        rates, floor = np.median(runs[name], 0), floors.floor_seconds(workload, *peaks)
        steps = workload.batch / rates
        shares[name] = floor / steps
        ratios = [f"{ratio:.2f}x" for ratio in speed.ratios(runs[name])]
        times = [f"{seconds * 1e3:.2f}" for seconds in (steps[0], floor)]
        rows.append([f"`{name}`", f"{workload.batch:,}", f"{rates[0]:,.0f}", *ratios, *times])
    (ROOT / "docs/speed.svg").write_text(floors.plot(shares))
    header = ["workload", "batch", "Lockstep, rows/s", "against DDP", "against one process", "a step, ms", "its floor, ms"]
    remark = f"Rounds: {args.rounds}. Its sgemm reaches {peaks[0] / 1e9:.0f} GFLOP/s, and a copy {peaks[1] / 1e9:.1f} GB/s."
    over_ddp, over_one = zip(*map(speed.ratios, runs.values()), strict=True)
    return {
        "speed": table(header, rows, remark),
        "speed in short": f"On {processor()}, {len(runs)} workloads train at {span(over_ddp)} times the speed of PyTorch DDP,\n"
        f"and at {span(over_one)} times that of single-process PyTorch.",
    }


def eager_step(args: argparse.Namespace) -> Blocks:
    sides = [speed.lockstep_side(flags) for flags in ("", "--set train.eager=true")]
    rows = []
    for name in args.workloads:
        workload, figures = WORKLOADS[name], np.empty((args.rounds, 2, 2))
        with tempfile.TemporaryDirectory() as folder:
            settings = workload.write_job(Path(folder)) | {"checkpoint": {"enabled": False}}
            # Staging would count towards the first peak.
            speed.lockstep_side("--set train.epochs=1 --set train.steps_per_epoch=1")(workload, settings, Path(folder))
            for index in range(args.rounds):
                for place in (index % 2, 1 - index % 2):
                    history = sides[place](workload, settings, Path(folder))
                    figures[index, place] = speed.rate(history), history[-2]["peak"]
        peaks = [f"{peak:,.0f}" for peak in np.median(figures[:, :, 1], 0)]
        rows.append([f"`{name}`", f"{speed.ratios(figures[:, :, 0])[0]:.2f}x", *peaks])
    header = ["workload", "speed, planned over eager", "peak memory, planned, MiB", "eager, MiB"]
    return {"eager": table(header, rows, f"Rounds: {args.rounds}.")}


def job(args: argparse.Namespace) -> Blocks:
    found = {kind: whole_job.compare(args.rows, kind.lower(), args.rounds) for kind in ("CSV", "Parquet")}
    rows = [
        [f"`{verb}`, {kind}", *map(str.format, ["{:.1f}", "{:.1f}", "{:.2f}x"], found[kind][verb])]
        for verb in ("train", "predict")
        for kind in found
    ]
    train, predict = (span(each[verb][2] for each in found.values()) for verb in ("train", "predict"))
    return {
        "job": table(
            ["", "Lockstep, s", "pyarrow and PyTorch, s", "ratio"], rows, f"Rows: {args.rows:,}. Rounds: {args.rounds}."
        ),
        "job in short": f"From a raw table of {args.rows:,} rows, `train` is {train} times and `predict` {predict} times\n"
        "as fast as a script on pyarrow and PyTorch.",
    }


def processes(args: argparse.Namespace) -> Blocks:
    rows = []
    for name in args.workloads:
        layouts = [PROCESSES, SERVED] if name == "dlrm" else [PROCESSES]
        sides = {flags: speed.lockstep_side(flags) for flags in layouts} | {"DDP": speed.pytorch_side(2)}
        *ours, ddp = speed.compare(name, WORKLOADS[name], sides, args.rounds).T
        rows += [
            [f"`{name}`", f"`{flags}`", f"{np.median(rates):,.0f}", f"{np.median(rates / ddp):.2f}x"]
            for flags, rates in zip(layouts, ours, strict=True)
        ]
    return {"processes": table(["workload", "flags", "Lockstep, rows/s", "against DDP"], rows, f"Rounds: {args.rounds}.")}


def starting(args: argparse.Namespace) -> Blocks:
    _, *warm = (start.first_step() for _ in range(1 + args.rounds))
    rows = [["the example's first step, once it is built and staged", f"{statistics.median(warm):.1f}", ""]]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        staging.write(file, args.rows)
        size = f"{args.rows:,} rows, {file.stat().st_size / 1e9:.1f} GB"
        for case, steps in (f"training on {size}", None), ("the same, staged already", 10):
            seconds, megabytes = staging.train(case, file, steps)
            rows.append([case, f"{seconds:.1f}", f"{megabytes:,.0f}"])
    remark = f"Rounds: {args.rounds} for the example, and 1 for the table."
    return {"start": table(["until the start of", "seconds", "peak unmapped memory, MB"], rows, remark)}


def accuracy(args: argparse.Namespace) -> Blocks:
    public = ["adult", "german-credit", "letter", "wine-quality", "diamonds"]
    found = json.loads(subprocess.check_output([ROOT / "benchmarks/accuracy.py", *public, "million", "--json"]))
    errors = {"binary": "1 - AUC", "multiclass": "log loss", "regression": "RMSE"}
    rows = []
    for name, each in found["tables"].items():
        sides = [each["sides"].get(side) for side in ("Lockstep", "CatBoost", "LightGBM")]
        cells = [f"{side[0]:.4g} in {side[1]:.{int(side[1] < 1)}f} s" if side else "" for side in sides]
        ratio = f"{sides[0][0] / sides[1][0]:.2f}" if sides[1] else ""
        rows.append([f"`{name}`", f"{each['rows']:,}", errors[each["task"]], *cells, ratio])
    header = ["table", "rows", "error", "Lockstep", "CatBoost", "LightGBM", "over CatBoost's"]
    if not found["means"]:
        return {"accuracy": table(header, rows, "One run each.")}
    means = "{CatBoost:.2f} times the error of CatBoost and {LightGBM:.2f} times that of LightGBM".format(**found["means"])
    ratios = [row[-1] for row in rows if row[-1]]
    return {
        "accuracy": table(header, rows, f"One run each. As a geometric mean over the public tables, it has {means}."),
        "accuracy in short": f"On {len(ratios)} public tables, a job that names only its data and label has\n"
        f"{means} at their defaults, as a geometric mean.\n"
        f"By table, it has from {min(ratios)} to {max(ratios)} times CatBoost's.",
    }


def rewrite(name: str, block: str) -> None:
    opening, closing = f"<!-- {name} -->\n", "<!-- end -->"
    pages = [page for page in PAGES if opening in page.read_text()]
    print(block if pages else f"{block}\nNo page has {opening}", flush=True)
    for page in pages:
        before, rest = page.read_text().split(opening)
        page.write_text(f"{before}{opening}\n{block}\n\n{rest[rest.index(closing) :]}")


SECTIONS: dict[str, Callable[[argparse.Namespace], Blocks]] = {
    "speed": training_speed,
    "eager": eager_step,
    "job": job,
    "processes": processes,
    "start": starting,
    "accuracy": accuracy,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000, help=f"of the raw tables; a multiple of {staging.PIECE:,}")
    parser.add_argument("--workloads", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    arguments = parser.parse_args()
    # A first run builds and archives the classes, which must not count.
    start.first_step()
    for section in arguments.sections or SECTIONS:
        began = time.monotonic()
        for place, text in SECTIONS[section](arguments).items():
            rewrite(place, text)
        print(f"{section} took {time.monotonic() - began:.0f} s\n", flush=True)
