"""Sequence columns and `mmoe` in plain PyTorch, a row and an item at a time, for reference.py."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

WIDTH, HIDDEN, TOWER, EXPERTS, UNITS = 2, 3, 2, 2, 16
SHOPS, PRODUCTS, LENGTH = ["x"], ["a", "b", "c"], 3
COLUMNS: list[dict[str, Any]] = [
    {"name": "seen", "type": "sequence", "of": "product", "separator": "|", "max_length": LENGTH},
    {"name": "shop", "type": "category", "values": SHOPS},
    {"name": "product", "type": "category", "values": PRODUCTS},
]
LABELS: list[dict[str, Any]] = [
    {"name": "sold", "task": "binary", "classes": ["0", "1"], "counts": [1, 1]},
    {"name": "grade", "task": "multiclass", "classes": ["0", "1", "2"], "counts": [1, 1, 1]},
    {"name": "price", "task": "regression", "mean": 10, "deviation": 4},
]
OUTPUTS = {"sold": 1, "grade": 3, "price": 1}
CELLS: list[list[Any]] = [
    [["a", "b"], "x", "a", 1, 0, 12.5],
    [[], "x", "b", 0, 2, 7],
    [["c", "a", "new", "b"], "new", "c", 0, 1, 3],
    [["b", "b", "b"], "x", "new", 1, 2, 15],
    [["c"], "x", "c", 1, 1, 10],
]
# The rows that lack each label, under mmoe.
LACKING = {"sold": [0], "grade": [1, 2, 4], "price": [0, 1]}
SETTINGS: dict[str, dict[str, Any]] = {
    "wide_deep": {},
    "ensemble": {"members": 2},
    "mmoe": {"experts": EXPERTS, "tower": [TOWER]},
}


def place(values: list[str], value: str) -> int:
    return values.index(value) + 1 if value in values else 0


class Ranker:
    """Each weight is drawn when it is first asked for."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.members: int = SETTINGS[kind].get("members", 1)
        self.state: dict[str, Tensor] = {}
        self.rows = [dict(zip((each["name"] for each in COLUMNS + LABELS), cells, strict=True)) for cells in CELLS]
        for label, rows in LACKING.items() if kind == "mmoe" else ():
            for row in rows:
                self.rows[row][label] = None

    def description(self) -> dict[str, Any]:
        architecture = {"type": self.kind, "embedding_dim": WIDTH, "hidden": [HIDDEN]} | SETTINGS[self.kind]
        return {"architecture": architecture, "columns": COLUMNS, "label": LABELS, "rows": self.rows}

    def weight(self, name: str, *shape: int) -> Tensor:
        return self.state.setdefault(f"network.{name}", (0.5 * torch.randn(shape)).requires_grad_())

    def linear(self, name: str, x: Tensor, outputs: int) -> Tensor:
        return F.linear(x, self.weight(f"{name}.weight", outputs, len(x)), self.weight(f"{name}.bias", outputs))

    def of_member(self, name: str, member: int, x: Tensor, outputs: int) -> Tensor:
        weight = self.weight(f"{name}.weight", self.members, len(x), outputs)[member]
        return x @ weight + self.weight(f"{name}.bias", self.members, 1, outputs)[member, 0]

    def logits(self, row: dict[str, Any], member: int) -> Tensor:
        first, size, outputs = len(SHOPS) + 1, len(SHOPS) + len(PRODUCTS) + 2, sum(OUTPUTS.values())
        table = self.weight("table.weight", size, self.members * WIDTH).reshape(size, self.members, WIDTH)[:, member]
        shop, product = place(SHOPS, row["shop"]), first + place(PRODUCTS, row["product"])
        pooled = torch.zeros(WIDTH)
        for seen in row["seen"][-LENGTH:]:
            item = table[first + place(PRODUCTS, seen)]
            key, query = (F.rms_norm(each, [WIDTH], eps=1e-5) for each in (item, table[product]))
            units = self.of_member("table.sequence0.hidden", member, torch.cat([key, query, key * query]), UNITS)
            pooled = pooled + item * self.of_member("table.sequence0.head", member, units.relu(), 1)
        x = torch.cat([table[shop], table[product], pooled])
        if self.kind == "ensemble":
            return self.of_member("head", member, self.of_member("hidden0", member, x, HIDDEN).relu(), outputs)
        if self.kind == "wide_deep":
            wide = self.weight("wide.weight", size, outputs)
            return self.linear("deep.2", self.linear("deep.0", x, HIDDEN).relu(), outputs) + wide[shop] + wide[product]
        experts = torch.stack([self.linear(f"experts.{each}.0", x, HIDDEN).relu() for each in range(EXPERTS)])
        towers = []
        for label, width in enumerate(OUTPUTS.values()):
            mixed = self.linear(f"gates.{label}", x, EXPERTS).softmax(0) @ experts
            towers.append(self.linear(f"towers.{label}.2", self.linear(f"towers.{label}.0", mixed, TOWER).relu(), width))
        return torch.cat(towers)

    def outputs(self) -> dict[str, Tensor]:
        """Those of training, where an ensemble's are [rows, members, outputs]."""
        rows = [torch.stack([self.logits(row, member) for member in range(self.members)]) for row in self.rows]
        return dict(zip(OUTPUTS, torch.stack(rows).squeeze(1).split(list(OUTPUTS.values()), -1), strict=True))

    def loss(self, outputs: dict[str, Tensor]) -> Tensor:
        """The sum of each label's mean over the members, and the rows that have it."""

        def pairs(label: str) -> tuple[Tensor, Tensor]:
            having = [index for index, row in enumerate(self.rows) if row[label] is not None]
            truth = torch.tensor([self.rows[index][label] for index in having])
            return outputs[label][having].reshape(-1, OUTPUTS[label]), truth.repeat_interleave(self.members)

        (sold, bits), (price, prices) = pairs("sold"), pairs("price")
        binary = F.binary_cross_entropy_with_logits(sold[:, 0], bits.float())
        return binary + F.cross_entropy(*pairs("grade")) + F.mse_loss(price[:, 0], (prices - 10) / 4)
