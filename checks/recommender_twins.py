"""The recommenders in PyTorch, as functions of Lockstep's weights. They take one history at a time, with no packing."""

from collections.abc import Mapping

import torch
from torch.nn import functional as F

Weights = Mapping[str, torch.Tensor]
RECENCY = 0.15


def linear(weights: Weights, name: str, x: torch.Tensor) -> torch.Tensor:
    return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


def norm(weights: Weights, name: str, x: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])


def perceptron(weights: Weights, name: str, x: torch.Tensor) -> torch.Tensor:
    return linear(weights, f"{name}.out", linear(weights, f"{name}.hidden", x).relu())


def tower(weights: Weights, name: str, categories: torch.Tensor) -> torch.Tensor:
    """For one column, a category."""
    return perceptron(weights, name, weights[f"{name}.table0.weight"][categories])


def sasrec(weights: Weights, items: torch.Tensor, layers: int = 2, heads: int = 2) -> torch.Tensor:
    x = norm(weights, "users.norm", items + weights["users.positions.weight"][: len(items)])
    for name in (f"users.layer{layer}" for layer in range(layers)):
        parts = (linear(weights, f"{name}.attention.self.{part}", x) for part in ("query", "key", "value"))
        mixed = F.scaled_dot_product_attention(
            *(each.unflatten(1, (heads, -1)).transpose(0, 1) for each in parts), is_causal=True
        )
        x = x + linear(weights, f"{name}.attention.output.dense", mixed.transpose(0, 1).flatten(1))
        x = norm(weights, f"{name}.attention.output.LayerNorm", x)
        x = x + linear(weights, f"{name}.output.dense", F.gelu(linear(weights, f"{name}.intermediate.dense", x)))
        x = norm(weights, f"{name}.output.LayerNorm", x)
    return x


def user_tower(weights: Weights, items: torch.Tensor, category: int) -> torch.Tensor:
    last = norm(weights, "users.entry", items)
    shares = (RECENCY * torch.arange(len(items))).exp()[:, None]
    mean = (shares * last).cumsum(0) / shares.cumsum(0)
    own = tower(weights, "users.tower", torch.full([len(items)], category))
    return norm(weights, "users.norm", mean + perceptron(weights, "users", torch.cat([last, mean, own], 1)))
