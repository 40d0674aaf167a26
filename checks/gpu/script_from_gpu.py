#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../python" "$0" "$@"'
"""Writes the TorchScript file that the Java tests take for one saved on cuda:3.

Such a file differs from the CPU's only in the device's name, in its pickles and its code, so no GPU is needed.
"""

import io
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn

FILE = Path(__file__).parents[2] / "lockstep-core/src/test/resources/reference/saved-on-gpu.pt"
TRACED_CONSTANT = torch.tensor([1.0, 2.0, 3.0, 4.0])


class Traced(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * TRACED_CONSTANT + torch.ones(4, device=x.device)


class Net(nn.Module):
    """Each output is the sum of x * [1, 2, 3, 4] + 1 + [0, 1, 0, 1] + 2, plus its own index."""

    def __init__(self) -> None:
        super().__init__()
        self.traced = torch.jit.trace(Traced(), torch.zeros(1, 4))
        self.attribute = torch.tensor([0.0, 1.0, 0.0, 1.0])
        self.listed = [torch.full([4], 2.0)]
        self.out = nn.Linear(4, 2)
        nn.init.ones_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, x: Tensor) -> Tensor:
        y = self.out(self.traced(x.cuda()) + self.attribute + self.listed[0])
        if y.dim() == 2:
            y = y + torch.arange(2, device="cpu")
        return y


if __name__ == "__main__":
    saved = io.BytesIO()
    torch.jit.save(torch.jit.script(Net()), saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(FILE, "w") as target:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                moved = source.read(name).replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:3").replace(b'"cpu"', b'"cuda:3"')
                target.writestr(zipfile.ZipInfo(name), moved)
