#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""Measures `lockstep serve` with wrk on loopback, and rewrites its figures in docs/performance.md.

From the project's root, on an idle machine with wrk (apt-get install wrk):
    benchmarks/serving.py [speed] [memory] [replacement] [--rounds 3] [--seconds 5]

The model is the default one, for a made-up table of 6 numbers and 8 categories. Each request is one of its rows.
speed        alternates with onnx_server.py on the exported model, with one worker and with one for each core
memory       reads the resident memory along a million requests
replacement  copies one of two models into the run folder, again and again, under load
"""

import argparse
import contextlib
import csv
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import speed
import tables
from common import LOCKSTEP
from running import ROOT, Job, until

CONNECTIONS = 64
CARDINALITIES = [2, 5, 6, 7, 9, 15, 16, 42]


class Server(NamedTuple):
    job: Job
    url: str


def lockstep(*arguments: object) -> None:
    subprocess.run([LOCKSTEP, *map(str, arguments)], check=True, capture_output=True)


def prepare(folder: Path, rows: int = 30_000) -> None:
    """Writes the requests, and trains the runs `a` and `b`."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 6)).round(3)
    ids = random.integers(CARDINALITIES, size=(rows, len(CARDINALITIES)))
    score = numbers[:, 0] * numbers[:, 1] + numbers[:, 2] + ids[:, 1] % 2 + random.normal(size=rows)
    records = [
        {f"x{i}": value for i, value in enumerate(own)} | {f"c{i}": f"kind-{value}" for i, value in enumerate(kinds)}
        for own, kinds in zip(numbers.tolist(), ids.tolist(), strict=True)
    ]
    with (folder / "table.csv").open("w") as file:
        writer = csv.DictWriter(file, [*records[0], "y"])
        writer.writeheader()
        writer.writerows(record | {"y": "yes" if own > 0.5 else "no"} for record, own in zip(records, score, strict=True))
    (folder / "requests").write_text("".join(json.dumps({"dataframe_records": [each]}) + "\n" for each in records[:1000]))
    (folder / "job.yaml").write_text("data: {train: table.csv, label: y}\n")
    for epochs, run in enumerate("ab", 1):
        lockstep("train", folder / "job.yaml", "--out", folder / run, "--set", f"train.epochs={epochs}")


@contextlib.contextmanager
def started(*command: object, folder: Path, env: dict[str, str]) -> Iterator[Job]:
    job = Job(command, folder, env)
    try:
        yield job
    finally:
        job.kill()


@contextlib.contextmanager
def ours(run: Path) -> Iterator[Server]:
    with started(Path(LOCKSTEP).resolve(), "serve", run, "--port", 0, folder=run.parent, env={}) as job:
        yield Server(job, job.expect(r"at (http://\S+)\n")[1])


@contextlib.contextmanager
def theirs(model: Path, workers: int) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--port {port} --workers {workers} --loop uvloop --http httptools --no-access-log".split()
    command = [ROOT / "checks/onnx-python", "-m", "uvicorn", "onnx_server:app", "--app-dir", ROOT / "benchmarks", *flags]
    with started(*command, folder=model.parent, env={"MODEL": str(model)}) as job:
        job.expect(rf"(?s)(.*?startup complete){{{workers}}}")
        job.expect("running on")
        yield Server(job, f"http://127.0.0.1:{port}")


def load(server: Server, folder: Path, connections: int, seconds: int) -> dict[str, float]:
    flags = f"--threads 1 --connections {connections} --duration {seconds}s --script".split()
    command = ["wrk", *flags, str(ROOT / "benchmarks/serving.lua"), f"{server.url}/invocations", "--", str(folder / "requests")]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def flawless(outcome: dict[str, float]) -> dict[str, float]:
    assert outcome["requests"] and not outcome["failed"], outcome
    return outcome


def probability(server: Server, body: str) -> float:
    request = urllib.request.Request(f"{server.url}/invocations", body.encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)["predictions"][0]["probability"]


def resident(server: Server) -> float:
    """In MiB."""
    status = Path(f"/proc/{server.job.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def compare(folder: Path, args: argparse.Namespace) -> str:
    lockstep("export", folder / "a", "--out", folder / "a.onnx")
    with contextlib.ExitStack() as stack:
        servers = {"Lockstep": stack.enter_context(ours(folder / "a"))}
        for workers in sorted({1, speed.CORES}):
            servers[f"FastAPI, `--workers {workers}`"] = stack.enter_context(theirs(folder / "a.onnx", workers))
        for body in (folder / "requests").read_text().splitlines()[:20]:
            assert np.ptp([probability(server, body) for server in servers.values()]) < 1e-5
        for name, server in servers.items():
            load(server, folder, CONNECTIONS, 15 if name == "Lockstep" else 1)
        runs: dict[tuple[int, str], list[dict[str, float]]] = {
            (count, name): [] for count in (CONNECTIONS, 1) for name in servers
        }
        for _ in range(args.rounds):
            for (count, name), found in runs.items():
                found.append(flawless(load(servers[name], folder, count, args.seconds if count > 1 else 2)))
    medians = {
        case: [statistics.median(each[key] for each in found) for key in ("rate", "p50", "p99")] for case, found in runs.items()
    }
    rows = [[name, str(count), f"{rate:,.0f}", f"{p50:.2f}", f"{p99:.2f}"] for (count, name), (rate, p50, p99) in medians.items()]
    own, *others = (medians[CONNECTIONS, name][0] for name in servers)
    remark = (
        f"Rounds: {args.rounds}. With {CONNECTIONS} connections, Lockstep has {own / max(others):.1f} times the best other rate."
    )
    return tables.table(["server", "connections", "requests/s", "median, ms", "p99, ms"], rows, remark)


def memory(folder: Path, args: argparse.Namespace) -> str:
    with ours(folder / "a") as server:
        total, sizes = 0.0, [(0.0, resident(server))]
        while total < 1_200_000:
            total += flawless(load(server, folder, CONNECTIONS, 2))["requests"]
            if total // 200_000 >= len(sizes):
                sizes.append((total, resident(server)))
    header = ["requests", *(f"{count:,.0f}" for count, _ in sizes)]
    return tables.table(header, [["resident, MiB", *(f"{size:,.0f}" for _, size in sizes)]], "One run.")


def replace(server: Server, run: Path, source: Path) -> None:
    before = server.job.output().count("in place of")
    for name in "model.safetensors", "model.json":
        shutil.copyfile(source / name, run / name)
    until(lambda: server.job.output().count("in place of") > before, 60, server.job.output)


def replacement(folder: Path, args: argparse.Namespace) -> str:
    run = shutil.copytree(folder / "a", folder / "live", dirs_exist_ok=True)
    with ours(run) as server, ThreadPoolExecutor() as pool:
        load(server, folder, CONNECTIONS, 15)
        loading = pool.submit(load, server, folder, CONNECTIONS, 40)
        sizes: list[float] = []
        while not loading.done():
            replace(server, run, folder / "ba"[len(sizes) % 2])
            sizes.append(resident(server))
    found = loading.result()
    header = ["replacements", "requests", "failed", "p99, ms", "resident after the second, MiB", "after the last"]
    cells = [str(len(sizes)), f"{found['requests']:,}", f"{found['failed']}", f"{found['p99']:.1f}"]
    return tables.table(header, [[*cells, f"{sizes[1]:,.0f}", f"{sizes[-1]:,.0f}"]], "One run.")


SECTIONS = {"speed": compare, "memory": memory, "replacement": replacement}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5, help=f"of each run with {CONNECTIONS} connections")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models for the next time")
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch:
        home = (arguments.keep or Path(scratch)).resolve()
        if not (home / "b/model.json").exists():
            home.mkdir(exist_ok=True)
            prepare(home)
        for section in arguments.sections or SECTIONS:
            tables.rewrite(f"serving {section}", SECTIONS[section](home, arguments))
