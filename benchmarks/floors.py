#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""How near each workload of speed.py is to what this machine could do, and a model of many hosts.

    benchmarks/speed.py --rounds 5 --save rounds.json && benchmarks/floors.py rounds.json

A floor is the longer of two times: a step's FLOPs at the best rate of a large sgemm on all cores, and the bytes of its input,
weights, gradients and optimizer state at the rate of a large copy. Activations are taken to stay in the cache.

In the model each host takes a measured step, and then sends. It assumes rings, 30 µs a hop, no overlap with backward, and no
stragglers. A figure is the share of the time spent computing, on links of 25 Gbit/s. links.py checks the model against runs.
"""

import ctypes
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from common import train
from torch.utils.flop_counter import FlopCounterMode
from workloads import WORKLOADS, Clicks, Images, Workload

# Forward and backward read a weight, backward writes its gradient, and Adam reads four arrays and writes three.
PASSES = 10
# A moving average reads a weight, and is read and written.
AVERAGE_PASSES = 3
HOSTS = [8, 32, 128, 512]
HOP_SECONDS = 30e-6
# What an Ethernet frame of 1,514 bytes carries over TCP.
PAYLOAD = 1448 / 1514
HEADER_BYTES = 256
POWERSGD_RANK = 16
SIDES = {"Lockstep": "#e08a1e", "DDP": "#3b82c4", "one process": "#8a8a8a"}


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def sgemm_rates() -> dict[str, float]:
    """FLOPs per second of PyTorch's MKL, and of the OpenBLAS that Lockstep's first run unpacked."""
    n = 1536
    square, product = torch.rand(n, n), torch.empty(n, n)
    openblas = ctypes.CDLL(str(max(Path.home().glob(".javacpp/cache/openblas-*/**/libopenblas.so.0"))), os.RTLD_DEEPBIND)
    a, c, row_major, plain = ctypes.c_void_p(square.data_ptr()), ctypes.c_void_p(product.data_ptr()), 101, 111
    arguments = row_major, plain, plain, n, n, n, ctypes.c_float(1), a, n, a, n, ctypes.c_float(0), c, n
    return {
        "OpenBLAS": 2 * n**3 / best_seconds(lambda: openblas.cblas_sgemm(*arguments)),
        "MKL": 2 * n**3 / best_seconds(lambda: torch.mm(square, square, out=product)),
    }


def needs(workload: Workload) -> tuple[int, int, int]:
    """A step's FLOPs and bytes, and the bytes of its dense gradient."""
    twin = replace(workload, rows=workload.batch).twin()
    # An element is stored in 4 bytes, and a pixel in 1.
    moved = sum(workload.batch * column.shape[1] * 4 for column in twin.inputs)
    if isinstance(workload, Images):
        moved = twin.inputs[0].numel()
    elif isinstance(workload, Clicks):
        # Each row that is looked up is read, and then it and its state are read and written.
        moved += 5 * 4 * workload.DIM * len(twin.inputs[1].unique())
    with FlopCounterMode(display=False) as counter:
        twin.model(*twin.inputs).sum().backward()
    gradients = [weight.grad for weight in twin.model.parameters()]
    dense = sum(gradient.nbytes for gradient in gradients if gradient is not None and not gradient.is_sparse)
    return counter.get_total_flops(), (PASSES + AVERAGE_PASSES * bool(twin.average)) * dense + moved, dense


def sent_per_step(workload: Workload) -> float:
    """What one of two processes sends, each with the workload's batch: loopback's count for two epochs, less that for one."""

    def count() -> int:
        return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())

    batch, sent = 2 * workload.batch, []
    with tempfile.TemporaryDirectory() as folder:
        job = replace(workload, rows=10 * batch, batch=batch).write_job(Path(folder)) | {"checkpoint": {"enabled": False}}
        for epochs in 1, 2:
            before = count()
            train(job, Path(folder), f"--procs 2 --set train.epochs={epochs}", "env LOCKSTEP_SHARED_MEMORY=0", out=f"run{epochs}")
            sent.append(count() - before)
    return (sent[1] - sent[0]) / 10 / 2


def factored(shape: tuple[int, ...]) -> int:
    """How many numbers PowerSGD sends of a parameter."""
    whole = math.prod(shape)
    heights = (math.prod(shape[:dims]) for dims in range(1, len(shape)))
    factors = (POWERSGD_RANK * (height + whole // height) for height in heights)
    return next((numbers for numbers in factors if 2 * numbers <= whole), whole)


@dataclass(frozen=True)
class Host:
    """One host's part of a step, in the model.

    `seconds` is the step of one process on that host's rows, with PowerSGD if `compression` is that, and `optimizer` is the
    update's part of those. `shapes` are the dense parameters', and `rows` the bytes of the tables' rows that it looks up.
    """

    seconds: float
    shapes: list[tuple[int, ...]]
    compression: str = "none"
    sharded: bool = False
    optimizer: float = 0
    rows: float = 0

    def sent(self, hosts: int) -> float:
        """In bytes. Each half of an all-reduce sends (N - 1) / N of the gradient, and with shards the second is the weights."""
        weights = 4 * sum(map(math.prod, self.shapes))
        width = 0.5 if self.compression in ("fp16", "bf16") else 1
        if self.compression == "powersgd":
            dense: float = 2 * 4 * sum(map(factored, self.shapes)) + weights * self.sharded
        else:
            dense = width * weights + (weights if self.sharded else width * weights)
        return (hosts - 1) * (dense / hosts + width * self.rows + HEADER_BYTES * (1 + self.sharded))

    def computing(self, hosts: int) -> float:
        return self.seconds - self.optimizer * self.sharded * (1 - 1 / hosts)

    def step(self, hosts: int, bits_per_second: float) -> float:
        """In seconds. The header takes one ring, an all-reduce two, the tables two, and the shards' norm one."""
        rings = 3 + 2 * (self.compression == "powersgd") + 2 * bool(self.rows) + self.sharded
        return self.computing(hosts) + rings * (hosts - 1) * HOP_SECONDS + 8 * self.sent(hosts) / PAYLOAD / bits_per_second


def dense_shapes(workload: Workload) -> list[tuple[int, ...]]:
    modules = replace(workload, rows=workload.batch).twin().model.modules()
    dense = (module for module in modules if not getattr(module, "sparse", False))
    return [tuple(weight.shape) for module in dense for weight in module.parameters(recurse=False)]


def plot(shares: dict[str, np.ndarray]) -> str:
    height = 70 + 62 * len(shares)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="13">']
    parts.append(f'<rect width="640" height="{height}" fill="white"/>')
    parts.append(f'<text x="110" y="{height - 8}">the floor, as a share of the time that a step takes</text>')
    for tick in range(0, 101, 25):
        x = 110 + 5 * tick
        parts.append(f'<path d="M{x} 26V{height - 42}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{height - 27}" text-anchor="middle">{tick}%</text>')
    for place, (side, colour) in enumerate(SIDES.items()):
        parts.append(f'<rect x="{110 + 100 * place}" y="6" width="11" height="11" fill="{colour}"/>')
        parts.append(f'<text x="{126 + 100 * place}" y="16">{side}</text>')
        for row, share in enumerate(shares.values()):
            parts.append(
                f'<rect x="110" y="{34 + 62 * row + 16 * place}" width="{500 * share[place]:.0f}" height="14" fill="{colour}"/>'
            )
    parts += [f'<text x="100" y="{61 + 62 * row}" text-anchor="end">{name}</text>' for row, name in enumerate(shares)]
    return "\n".join([*parts, "</svg>\n"])


def peak_rates() -> tuple[float, float]:
    """FLOPs per second of the faster BLAS, and bytes per second of a copy."""
    source, target = torch.rand(1 << 26), torch.rand(1 << 26)
    return max(sgemm_rates().values()), 2 * source.nbytes / best_seconds(lambda: target.copy_(source))


def floor_seconds(workload: Workload, flops_per_second: float, bytes_per_second: float) -> float:
    flops, moved, _ = needs(workload)
    return max(flops / flops_per_second, moved / bytes_per_second)


def main(rounds: Path) -> None:
    peaks = peak_rates()
    print(f"sgemm {peaks[0] / 1e9:.0f} GFLOP/s, copy {peaks[1] / 1e9:.1f} GB/s")
    for name, runs in json.loads(rounds.read_text()).items():
        workload = WORKLOADS[name]
        steps = workload.batch / np.median(runs, 0)
        sent = sent_per_step(workload)
        rows = sent - needs(workload)[2] if isinstance(workload, Clicks) else 0
        host = Host(steps[0], dense_shapes(workload), rows=rows)
        print(
            f"{name:12}floor {floor_seconds(workload, *peaks) * 1e3:.2f} ms; "
            f"steps take {np.round(steps * 1e3, 2)} ms; {sent / 1e6:.2f} MB sent; modelled efficiency "
            + ", ".join(f"{host.seconds / host.step(hosts, 25e9):.0%} on {hosts}" for hosts in HOSTS)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
