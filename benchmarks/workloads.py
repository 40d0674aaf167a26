"""What speed.py trains: each workload's data, its job for Lockstep, and its twin in PyTorch.

A twin is PyTorch's best case: data already encoded in tensors, fused optimizers, and one table for all ids.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.nn.functional as F
from common import IMAGE, Layer, fashion, image_job, image_tensor, sequential, write_images
from torch import Tensor, nn

EPOCHS = 3


@dataclass
class Twin:
    model: nn.Module
    inputs: list[Tensor]
    targets: Tensor
    loss: Callable[[Tensor, Tensor], Tensor]
    optimizer: Callable[[list[nn.Parameter]], torch.optim.Optimizer]
    # The decay of a moving average of the weights, or 0 for none.
    average: float = 0


@dataclass(frozen=True)
class Workload(ABC):
    rows: int
    batch: int

    @abstractmethod
    def write_job(self, folder: Path) -> dict:
        """Writes the rows into the folder, and returns the job that trains on them."""

    @abstractmethod
    def twin(self) -> Twin: ...

    def settings(self) -> dict:
        return {"epochs": EPOCHS, "batch_size": self.batch}


@dataclass(frozen=True)
class Images(Workload):
    """A list of layers on Fashion-MNIST."""

    layers: list[Layer]
    shape: Sequence[int] = IMAGE
    RATE = 1e-3

    def write_job(self, folder: Path) -> dict:
        write_images(folder / "train.parquet", *fashion(self.rows))
        return image_job(self.layers, {"type": "adam", "lr": self.RATE}, self.shape, **self.settings())

    def twin(self) -> Twin:
        images, labels = fashion(self.rows)
        return Twin(
            sequential(self.layers, self.shape),
            [image_tensor(images).view(-1, *self.shape)],
            torch.from_numpy(labels),
            F.cross_entropy,
            lambda weights: torch.optim.Adam(weights, self.RATE, fused=True),
        )


def write_table(folder: Path, numbers: np.ndarray, categories: np.ndarray, labels: np.ndarray) -> dict:
    """Returns the job's `data`."""
    columns = {f"n{i}": each for i, each in enumerate(numbers.T)} | {f"c{i}": each for i, each in enumerate(categories.T)}
    pq.write_table(pa.table(columns | {"label": labels}), folder / "train.parquet")
    return {"train": "train.parquet", "label": "label"}


class Dlrm(nn.Module):
    def __init__(self, numbers: int, ids: int, buckets: int, dim: int) -> None:
        super().__init__()
        self.table = nn.Embedding(ids * buckets, dim, sparse=True)
        nn.init.normal_(self.table.weight, std=0.01)
        self.bottom = nn.Sequential(nn.Linear(numbers, 64), nn.ReLU(), nn.Linear(64, dim), nn.ReLU())
        row, column = torch.triu_indices(ids + 1, ids + 1, 1)
        self.pairs = nn.Buffer(row * (ids + 1) + column)
        self.top = nn.Sequential(nn.Linear(dim + len(self.pairs), 256), nn.ReLU(), nn.Linear(256, 1))

    def forward(self, numbers: Tensor, ids: Tensor) -> Tensor:
        dense = self.bottom(numbers)
        fields = torch.cat([dense[:, None], self.table(ids)], 1)
        products = torch.bmm(fields, fields.transpose(1, 2)).flatten(1).index_select(1, self.pairs)
        return self.top(torch.cat([dense, products], 1)).squeeze(1)


class Clicks(Workload):
    """DLRM on made-up clicks, in the shape of the Criteo log, with long-tailed ids."""

    NUMBERS, IDS, BUCKETS, DIM, RATE = 13, 26, 100_000, 16, 0.01

    def table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        numbers = random.standard_normal((self.rows, self.NUMBERS), np.float32)
        ids = random.zipf(1.1, (self.rows, self.IDS)) % self.BUCKETS
        return numbers, ids, (numbers[:, 0] + ids[:, 0] % 2 + random.standard_normal(self.rows) > 1).astype(np.int64)

    def write_job(self, folder: Path) -> dict:
        columns = {f"c{i}": {"type": "category", "hash_buckets": self.BUCKETS} for i in range(self.IDS)}
        return {
            "data": write_table(folder, *self.table()) | {"columns": columns},
            "task": "binary",
            "model": {"type": "dlrm", "embedding_dim": self.DIM, "bottom": [64], "hidden": [256]},
            "optimizer": {"type": "adagrad", "lr": self.RATE},
            "train": self.settings(),
        }

    def twin(self) -> Twin:
        numbers, ids, labels = map(torch.from_numpy, self.table())
        return Twin(
            Dlrm(self.NUMBERS, self.IDS, self.BUCKETS, self.DIM),
            [numbers, ids + torch.arange(self.IDS) * self.BUCKETS],
            labels.float(),
            F.binary_cross_entropy_with_logits,
            lambda weights: torch.optim.Adagrad(weights, self.RATE),
        )


class BatchedLinear(nn.Module):
    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-1, 1) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class Ensemble(nn.Module):
    """The first numbers are those that have recurring values."""

    def __init__(self, model: dict, basis: Tensor, recurring: Tensor, ids: Tensor) -> None:
        super().__init__()
        self.members, self.dim = model["members"], model["embedding_dim"]
        _, numbers, features = basis.shape
        self.numbers = BatchedLinear(numbers, features, self.members * self.dim)
        self.recurring = nn.Embedding(int(recurring.max()) + 1, self.members * self.dim)
        nn.init.zeros_(self.recurring.weight)
        self.coded = nn.Buffer(torch.arange(recurring.shape[1]))
        self.categories = nn.Embedding(int(ids.max()) + 1, self.members * self.dim)
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([(numbers + ids.shape[1]) * self.dim, *model["hidden"]]):
            self.layers += nn.Sequential(
                BatchedLinear(self.members, inputs, outputs), nn.ReLU(True), nn.Dropout(model["dropout"])
            )
        self.layers.append(BatchedLinear(self.members, model["hidden"][-1], 1))

    def forward(self, basis: Tensor, recurring: Tensor, ids: Tensor) -> Tensor:
        numbers = self.numbers(basis.transpose(0, 1)).index_add_(0, self.coded, self.recurring(recurring.T)).relu_()
        fields = torch.cat([numbers.transpose(0, 1), self.categories(ids)], 1)
        return self.layers(fields.unflatten(2, (self.members, self.dim)).permute(2, 0, 1, 3).flatten(2)).squeeze(2)


class Table(Workload):
    """The default model on a made-up table, with the settings that it gets for 30,000 such rows (docs/default-model.md)."""

    COUNTS, MEASURES, CATEGORIES, BINS = (40, 60, 100), 5, (2, 5, 8, 16, 40, 200), 32
    MODEL = {"type": "ensemble", "members": 2, "embedding_dim": 8, "hidden": [256, 256], "dropout": 0.1}
    RATE, DECAY, AVERAGE = 0.005, 0.1, 0.9958

    def table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whole numbers, which recur, come before measures, which do not."""
        random = np.random.default_rng(0)
        counts, ids = (random.integers(0, sizes, (self.rows, len(sizes))) for sizes in (self.COUNTS, self.CATEGORIES))
        measures = random.standard_normal((self.rows, self.MEASURES))
        score = np.sin(counts[:, 0] / 4) + measures[:, 0] * measures[:, 1] + (ids[:, -1] % 2 - 0.5) * measures[:, 2]
        labels = score + random.standard_normal(self.rows) / 2 > 0
        return np.hstack([counts, measures]).astype(np.float32), ids, labels.astype(np.int64)

    def write_job(self, folder: Path) -> dict:
        numbers, ids, labels = self.table()
        return {
            "data": write_table(folder, numbers, np.char.add("v", ids.astype(str)), labels) | {"validation": 0},
            "model": self.MODEL,
            "optimizer": {"type": "adamw", "lr": self.RATE, "weight_decay": self.DECAY},
            "train": self.settings() | {"average_weights": self.AVERAGE},
        }

    def basis(self, numbers: Tensor) -> Tensor:
        """For each row and number: its scaled value, whether it is missing, and how far it crosses each bin from the median."""
        edges = numbers.quantile(torch.linspace(0, 1, self.BINS + 1), 0).T
        z = (numbers - edges[:, self.BINS // 2]) / (edges[:, 3 * self.BINS // 4] - edges[:, self.BINS // 4])
        ramps = ((numbers[..., None] - edges[:, :-1]) / edges.diff().clamp(min=1e-6)).clamp(0, 1)
        ramps = torch.where(torch.arange(self.BINS) < self.BINS // 2, 1 - ramps, ramps)
        return torch.cat([torch.stack([z / (1 + (z / 3) ** 2).sqrt(), numbers.isnan()], 2), ramps], 2)

    def twin(self) -> Twin:
        numbers, ids, labels = map(torch.from_numpy, self.table())
        recurring = numbers[:, : len(self.COUNTS)].long() + torch.tensor([0, *self.COUNTS[:-1]]).cumsum(0)
        inputs = [self.basis(numbers), recurring, ids + torch.tensor([0, *self.CATEGORIES[:-1]]).cumsum(0)]
        return Twin(
            Ensemble(self.MODEL, *inputs),
            inputs,
            labels.float(),
            lambda logits, targets: F.binary_cross_entropy_with_logits(logits, targets.expand_as(logits)),
            lambda weights: torch.optim.AdamW(weights, self.RATE, weight_decay=self.DECAY, fused=True),
            self.AVERAGE,
        )


BLOCK: list[Layer] = [{"linear": 64}, "layer_norm", "gelu"]
CONVOLUTIONS: list[Layer] = [{"conv2d": {"channels": 32, "kernel": 3}}, "relu", {"conv2d": {"channels": 64, "kernel": 3}}, "relu"]
ENCODER = {"transformer_encoder": {"heads": 4, "feed_forward": 256}}

WORKLOADS: dict[str, Workload] = {
    "mlp-small": Images(60_000, 128, ["flatten", {"linear": 128}, "relu", {"linear": 10}]),
    "mlp-wide": Images(10_240, 256, ["flatten", {"linear": 1024}, "relu", {"linear": 1024}, "relu", {"linear": 10}]),
    "mlp-deep": Images(25_600, 128, ["flatten", *12 * BLOCK, {"linear": 10}]),
    "tabular": Table(30_000, 256),
    "dlrm": Clicks(40_960, 1024),
    "cnn": Images(2_560, 128, [*CONVOLUTIONS, {"max_pool2d": 2}, "flatten", {"linear": 128}, "relu", {"linear": 10}]),
    # An image's 28 rows are its tokens.
    "transformer": Images(1_280, 64, [{"linear": 128}, ENCODER, ENCODER, "flatten", {"linear": 10}], (28, 28)),
}
