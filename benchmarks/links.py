#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""mlp-wide on test hosts whose links are slow. It rewrites its tables in docs/performance.md.

From the project's root, as root, on an idle machine:
    benchmarks/links.py powersgd [--rounds 3]   # on two hosts at 1 Gbit/s, beside DDP and its own PowerSGD hook
    benchmarks/links.py model                   # floors.py's model of many hosts, beside runs on two and three

checks/with-hosts makes the hosts, and tc's tbf holds what each sends to the link's rate. A host has one core, and shares it only
if there are too few. Steps and bytes count from the end of the first epoch to the end of the last. The bytes are those that the
first host's interface has sent. Accuracy is on Fashion-MNIST's 10,000 test images, and each round has a seed of its own.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import floors
import numpy as np
import speed
import torch
from common import LOCKSTEP, fashion, image_tensor, train
from running import ROOT
from safetensors.torch import load_file, save_file
from tables import rewrite, table
from workloads import WORKLOADS, Workload

WIDE = WORKLOADS["mlp-wide"]
CPUS = sorted(os.sched_getaffinity(0))
GIGABIT = 1e9
DDP_SECONDS = 40
# The kernel's largest packet fits the bucket, which spares the cores cutting it into frames, as a network card would.
BURST = "72kb"
# Each has a compression, and whether the optimizer is sharded.
SETTINGS = {"plain": ("none", False), "`bf16`": ("bf16", False), "sharded": ("none", True), "PowerSGD": ("powersgd", False)}


@dataclass(frozen=True)
class Run:
    """A step's seconds and bytes, and the weights at the end."""

    seconds: float
    sent: float
    weights: Path


def host(rank: int) -> str:
    return f"node0{rank + 1}"


def hold_links(hosts: int, bits_per_second: float) -> None:
    for rank in range(hosts):
        limit = f"tc qdisc replace dev eth0 root tbf rate {bits_per_second:.0f}bit burst {BURST} limit 16mb"
        subprocess.run(["ssh", "-n", host(rank), limit], check=True)


def pinned(rank: int, **variables: object) -> list[str]:
    """What starts a command on a rank's host and core. Entering the host spares ssh, and keeps this environment."""
    enter = ["ip", "netns", "exec", host(rank), "nsenter", f"--uts=/run/hosts/{host(rank)}.uts"] if rank else []
    return [*enter, "taskset", "-c", str(CPUS[rank % len(CPUS)]), "env", *(f"{name}={each}" for name, each in variables.items())]


@contextmanager
def beside(commands: list[list[str]]) -> Iterator[list[tuple[float, int]]]:
    """Runs the other ranks, and meanwhile notes the time and what this host has sent."""
    samples: list[tuple[float, int]] = []
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(0.02):
            samples.append((time.time(), int(Path("/sys/class/net/eth0/statistics/tx_bytes").read_text())))

    others = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
    threading.Thread(target=watch).start()
    try:
        yield samples
        if any(other.wait(60) for other in others):
            sys.exit(f"one of these failed: {commands}")
    finally:
        ended.set()
        for other in others:
            other.kill()


def measured(workload: Workload, history: list[dict], samples: list[tuple[float, int]], weights: Path) -> Run:
    seconds = workload.batch / speed.rate(history)
    ends = history[0]["ended"], history[-1]["ended"]
    first, last = np.interp(ends, *zip(*samples, strict=True))
    return Run(seconds, (last - first) / (ends[1] - ends[0]) * seconds, weights)


def lockstep(workload: Workload, job: dict, folder: Path, hosts: int, setting: str, seed: int = 0) -> Run:
    compression, sharded = SETTINGS[setting]
    job = job | {"train": job["train"] | {"seed": seed}, "cluster": {"compression": compression, "shard_optimizer": sharded}}
    out = f"run-{uuid.uuid4()}"
    (folder / "others.yaml").write_text(json.dumps(job))
    place = {"LOCKSTEP_WORLD_SIZE": hosts, "LOCKSTEP_LOCAL_SIZE": 1, "LOCKSTEP_COORDINATOR": "node01:29500"}
    first, *others = (pinned(rank, LOCKSTEP_RANK=rank, **place) for rank in range(hosts))
    command = [LOCKSTEP, "train", f"{folder}/others.yaml", "--out", f"{folder}/{out}"]
    with beside([other + command for other in others]) as samples:
        history = train(job, folder, launcher=shlex.join(first), out=out)
    return measured(workload, history, samples, folder / out / "model.safetensors")


def ddp(folder: Path, powersgd_rank: int, seed: int, tries: int = 3) -> Run:
    """With the hook, a run now and then does not end."""
    store = folder / f"store-{uuid.uuid4()}"
    arguments = [sys.executable, __file__, "--ddp", str(store), str(powersgd_rank), str(seed)]
    first, other = ([*pinned(rank, GLOO_SOCKET_IFNAME="eth0"), *arguments, str(rank)] for rank in range(2))
    try:
        with beside([other]) as samples:
            history = json.loads(subprocess.check_output(first, text=True, timeout=DDP_SECONDS).splitlines()[-1])
    except subprocess.TimeoutExpired:
        if tries == 1:
            raise
        print(f"DDP has not ended after {DDP_SECONDS} s, and runs again", flush=True)
        return ddp(folder, powersgd_rank, seed, tries - 1)
    return measured(WIDE, history, samples, store.with_suffix(".safetensors"))


def ddp_rank(store: Path, powersgd_rank: int, seed: int, rank: int) -> None:
    model = speed.pytorch_rank(WIDE, "cpu", rank, 2, store, powersgd_rank, seed)
    if rank == 0:
        save_file(model.state_dict(), store.with_suffix(".safetensors"))


def accuracies(runs: list[Run]) -> list[float]:
    images, labels = fashion(10_000, "t10k")
    model, found = replace(WIDE, rows=1).twin().model, []
    for run in runs:
        model.load_state_dict(load_file(run.weights))
        with torch.no_grad():
            found.append(float(np.mean(model(image_tensor(images)).argmax(1).numpy() == labels)))
    return found


def job_of(workload: Workload, folder: Path) -> dict:
    return workload.write_job(folder) | {"checkpoint": {"enabled": False}}


def powersgd(folder: Path, rounds: int) -> None:
    job = job_of(WIDE, folder)
    hold_links(2, GIGABIT)
    sides = {
        "DDP": lambda seed: ddp(folder, 0, seed),
        "DDP with its PowerSGD hook": lambda seed: ddp(folder, floors.POWERSGD_RANK, seed),
        "Lockstep": lambda seed: lockstep(WIDE, job, folder, 2, "plain", seed),
        "Lockstep with `powersgd`": lambda seed: lockstep(WIDE, job, folder, 2, "PowerSGD", seed),
    }
    runs: dict[str, list[Run]] = {name: [] for name in sides}
    for seed in range(rounds):
        for name, side in list(sides.items())[:: (-1) ** seed]:
            runs[name].append(side(seed))
            print(f"{name}: {runs[name][-1].seconds * 1e3:.1f} ms", flush=True)
    rows = []
    for name, own in runs.items():
        seconds, sent = np.median([(run.seconds, run.sent) for run in own], 0)
        ratio = np.median([theirs.seconds / ours.seconds for theirs, ours in zip(runs["DDP"], own, strict=True)])
        scores = accuracies(own)
        accuracy = f"{np.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"
        rows.append([name, f"{sent / 1e3:,.0f}", f"{seconds * 1e3:.1f}", f"{ratio:.2f}x", accuracy])
    header = ["", "kB sent a step", "a step, ms", "against DDP", "mean accuracy"]
    rewrite("powersgd", table(header, rows, f"Rounds: {rounds}."))


def host_alone(job: dict, folder: Path, hosts: int) -> dict[str, floors.Host]:
    """For each setting, the model's host, from one process on one core that takes a host's rows of each batch."""
    workload = replace(WIDE, batch=WIDE.batch // hosts)
    job = job | {"train": job["train"] | {"batch_size": workload.batch}}
    plain = lockstep(workload, job, folder, 1, "plain").seconds
    optimizer = plain * int(re.findall(r"optimizer (\d+)%", (folder / "output").read_text())[-1]) / 100
    factored = lockstep(workload, job, folder, 1, "PowerSGD").seconds
    shapes = floors.dense_shapes(WIDE)
    return {
        name: floors.Host(factored if compression == "powersgd" else plain, shapes, compression, sharded, optimizer)
        for name, (compression, sharded) in SETTINGS.items()
    }


def model(folder: Path) -> None:
    # Slow links make long steps, so an epoch has fewer.
    workload = replace(WIDE, rows=20 * WIDE.batch)
    job = job_of(workload, folder)
    modelled = {hosts: host_alone(job, folder, hosts) for hosts in (2, 3)}
    rows = []
    for hosts, rate in (2, 4 * GIGABIT), (2, GIGABIT), (3, GIGABIT):
        hold_links(hosts, rate)
        for name, each in modelled[hosts].items():
            run, step = lockstep(workload, job, folder, hosts, name), each.step(hosts, rate)
            figures = [f"{sent / 1e3:,.0f}" for sent in (each.sent(hosts), run.sent)]
            figures += [f"{seconds * 1e3:.1f}" for seconds in (step, run.seconds)]
            rows.append([str(hosts), f"{rate / GIGABIT:g}", name, *figures, f"{step / run.seconds - 1:+.0%}"])
    header = ["hosts", "Gbit/s", "setting", "kB a step, modelled", "measured", "ms a step, modelled", "measured", "error"]
    rewrite("hosts checked", table(header, rows, "One run each."))

    rows = [
        [f"{rate}", name, *(f"{each.step(hosts, rate * GIGABIT) * 1e3:.0f}" for hosts in floors.HOSTS)]
        for rate in (1, 25)
        for name, each in modelled[2].items()
    ]
    plain, factored = modelled[2]["plain"], modelled[2]["PowerSGD"]
    remark = (
        f"Alone, a host's step took {plain.seconds * 1e3:.1f} ms, of which the optimizer had {plain.optimizer * 1e3:.1f}, "
        f"and {factored.seconds * 1e3:.1f} ms with PowerSGD."
    )
    rewrite("hosts", table(["Gbit/s", "setting", *(f"ms on {hosts} hosts" for hosts in floors.HOSTS)], rows, remark))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("section", nargs="?", choices=["powersgd", "model"], default="powersgd")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ddp", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.ddp:
        ddp_rank(Path(args.ddp[0]), *map(int, args.ddp[1:]))
    elif "TEST_HOSTS" not in os.environ:
        subprocess.run([LOCKSTEP, "--version"], check=True)
        os.execvp("env", ["env", "HOSTS=3", str(ROOT / "checks/with-hosts"), sys.executable, *sys.argv])
    else:
        with tempfile.TemporaryDirectory() as name:
            powersgd(Path(name), args.rounds) if args.section == "powersgd" else model(Path(name))
