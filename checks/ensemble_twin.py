"""The model `ensemble` in plain PyTorch, a row, a member and a column at a time, for reference.py."""

import math
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

MEMBERS, WIDTH, HIDDEN = 3, 2, [5, 4]
AREA = {"edges": [-2, 0, 1.5, 4, 9], "median": 2, "spread": 4, "frequent": []}
FEE = {"edges": [0, 1, 3], "median": 0, "spread": 2, "frequent": [0, 2]}
RATE = {"edges": [1, 5], "median": 1, "spread": 2, "frequent": [1.5, 2.5, 5]}
UNIT = {"mean": 0, "deviation": 1}
COLUMNS: list[dict[str, Any]] = [
    {"name": "rate", "type": "numeric", "range": [1, 5], "bins": RATE} | UNIT,
    {"name": "town", "type": "category", "values": ["x", "y"]},
    {"name": "area", "type": "numeric", "range": [-2, 9], "bins": AREA} | UNIT,
    {"name": "tags", "type": "multi_category", "values": ["p", "q", "r"], "separator": "|", "max_length": 3},
    {"name": "when", "type": "date", "order": "unknown", "zone": "local", "mean": 1.71e9, "deviation": 2e7},
    {"name": "fee", "type": "numeric", "log": True, "range": [0, math.expm1(3)], "bins": FEE} | UNIT,
    {"name": "kind", "type": "category", "values": ["a", "b", "c"]},
]
DESCRIPTION = {
    "architecture": {"type": "ensemble", "members": MEMBERS, "embedding_dim": WIDTH, "hidden": HIDDEN},
    "columns": COLUMNS,
    "label": [
        {"name": "sold", "task": "binary", "classes": ["0", "1"], "counts": [1, 1]},
        {"name": "grade", "task": "multiclass", "classes": ["0", "1", "2"], "counts": [1, 1, 1]},
        {"name": "price", "task": "regression", "mean": 10, "deviation": 4},
    ],
}
NAMES = [column["name"] for column in COLUMNS] + ["sold", "grade", "price"]
CELLS: list[list[Any]] = [
    [1.5, "x", 1.5, "p|q", "2024-02-29 13:30:00", 0, "a", 1, 0, 12.5],
    [2.5, "y", -1.25, "r", "2023-12-31 00:00:00", 0.5, "c", 0, 2, 7],
    [None, "new", 6, None, None, None, "b", 0, 1, 3],
    [5, None, 100, "p|new|p", "2024-07-04 23:59:59", 7, "c", 1, 2, 15],
    [-3, "x", None, "q", "2025-01-06 06:00:00", 1000, "new", 1, 1, 10],
    [3.25, "y", 0.5, "r|q", "2024-02-29 13:30:00", -4, "a", 0, 0, 9],
    [1.5, "y", 4, "p", "2024-10-10 10:10:10", 1.7, "b", 1, 0, 11],
]
ROWS = [dict(zip(NAMES, cells, strict=True)) for cells in CELLS]


def of_type(kind: str) -> list[dict[str, Any]]:
    return [column for column in COLUMNS if column["type"] == kind]


def id_of(column: dict[str, Any], value: str | None) -> int:
    return column["values"].index(value) + 1 if value in column["values"] else 0


def date(column: dict[str, Any], text: str | None) -> Tensor:
    if text is None:
        return torch.zeros(7)
    time = datetime.fromisoformat(text).replace(tzinfo=UTC)
    year = (time.timetuple().tm_yday - 1) / time.replace(month=12, day=31).timetuple().tm_yday
    turns = (year, time.isoweekday() / 7, time.timestamp() % 86400 / 86400)
    circles = [wave(2 * math.pi * turn) for turn in turns for wave in (math.sin, math.cos)]
    return torch.tensor([(time.timestamp() - column["mean"]) / column["deviation"], *circles])


class Ensemble:
    def __init__(self) -> None:
        wide = MEMBERS * WIDTH
        shapes = {"numbers.weight": (3, 2 + 4, wide), "numbers.bias": (3, 1, wide), "numbers.frequent": (4 + 3, wide)}
        shapes |= {"table.weight": (3 + 4, wide), "table.bag0.weight": (4, wide)}
        widths = pairwise([6 * WIDTH + 7, *HIDDEN, 1 + 3 + 1])
        for name, (inputs, outputs) in zip(("hidden0", "hidden1", "head"), widths, strict=True):
            shapes |= {f"{name}.weight": (MEMBERS, inputs, outputs), f"{name}.bias": (MEMBERS, 1, outputs)}
        self.state = {f"network.{name}": (0.4 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}

    def weight(self, name: str) -> Tensor:
        return self.state[f"network.{name}"]

    def number(self, index: int, value: float | None) -> Tensor:
        """For all members. A bin counts as far as the way from the median to the value crosses it."""
        columns = of_type("numeric")
        column, bins, weight = columns[index], columns[index]["bins"], self.weight("numbers.weight")[index]
        total = self.weight("numbers.bias")[index, 0]
        if value is None:
            total = total + weight[1]
        else:
            value = min(max(value, column["range"][0]), column["range"][1])
            value = math.log1p(value) if column.get("log") else value
            median = bins["edges"][bins["median"]]
            distance = (value - median) / bins["spread"]
            total = total + weight[0] * distance / math.sqrt(1 + (distance / 3) ** 2)
            for each, (low, high) in enumerate(pairwise(bins["edges"])):
                crossed = min(high, max(value, median)) - max(low, min(value, median))
                total = total + weight[2 + each] * max(0, crossed) / (high - low)
        if bins["frequent"]:
            first = sum(len(other["bins"]["frequent"]) + 1 for other in columns[:index] if other["bins"]["frequent"])
            own = bins["frequent"].index(value) + 1 if value in bins["frequent"] else 0
            total = total + self.weight("numbers.frequent")[first + own]
        return total.relu()

    def outputs(self, row: dict[str, Any], member: int) -> Tensor:
        fields = [self.number(index, row[column["name"]]) for index, column in enumerate(of_type("numeric"))]
        first = 0
        for column in of_type("category"):
            fields.append(self.weight("table.weight")[first + id_of(column, row[column["name"]])])
            first += len(column["values"]) + 1
        tags = [id_of(COLUMNS[3], tag) for tag in row["tags"].split("|")] if row["tags"] else []
        fields.append(self.weight("table.bag0.weight")[tags].sum(0) / max(1, len(tags)))
        x = torch.cat([field.reshape(MEMBERS, WIDTH)[member] for field in fields] + [date(COLUMNS[4], row["when"])])
        for name in ("hidden0", "hidden1", "head"):
            x = x @ self.weight(f"{name}.weight")[member] + self.weight(f"{name}.bias")[member, 0]
            x = x if name == "head" else x.relu()
        return x

    def members(self) -> Tensor:
        return torch.stack([torch.stack([self.outputs(row, member) for row in ROWS]) for member in range(MEMBERS)])

    def loss(self) -> Tensor:
        sold, grade, price = (torch.tensor([row[name] for row in ROWS]) for name in NAMES[-3:])
        losses = [
            F.binary_cross_entropy_with_logits(own[:, 0], sold.float())
            + F.cross_entropy(own[:, 1:4], grade)
            + F.mse_loss(own[:, 4], (price - 10) / 4)
            for own in self.members()
        ]
        return torch.stack(losses).mean()

    def answers(self) -> dict[str, Tensor]:
        outputs = self.members()
        sold = outputs[:, :, :1].sigmoid().mean(0)
        grade, price = outputs[:, :, 1:4].softmax(2).mean(0), outputs[:, :, 4:].mean(0) * 4 + 10
        return {"sold": torch.cat([1 - sold, sold], 1), "grade": grade, "price": price}
