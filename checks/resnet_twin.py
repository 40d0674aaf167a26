"""A ResNet without its head in plain PyTorch, with torchvision's names, for reference.py."""

import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


class Block(nn.Module):
    """A bottleneck in so many groups, or a basic block if there are none."""

    def __init__(self, inputs: int, inner: int, outputs: int, stride: int, groups: int | None) -> None:
        super().__init__()
        self.conv1 = conv(inputs, inner, 1) if groups else conv(inputs, inner, 3, stride)
        self.bn1 = nn.BatchNorm2d(inner)
        self.conv2 = conv(inner, inner, 3, stride, groups) if groups else conv(inner, outputs, 3)
        self.bn2 = nn.BatchNorm2d(inner if groups else outputs)
        if groups:
            self.conv3, self.bn3 = conv(inner, outputs, 1), nn.BatchNorm2d(outputs)
        same = stride == 1 and inputs == outputs
        self.downsample = nn.Identity() if same else nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        if hasattr(self, "conv3"):
            y = self.bn3(self.conv3(F.relu(y)))
        return F.relu(y + self.downsample(x))


class ResNet(nn.Module):
    """Each stage is its blocks, and the channels within and after each."""

    def __init__(self, channels: int, width: int, stages: list[tuple[int, int, int]], groups: int | None, pooled: bool) -> None:
        super().__init__()
        self.conv1 = conv(channels, width, 7, 2) if pooled else conv(channels, width, 3)
        self.bn1, self.relu = nn.BatchNorm2d(width), nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, 1) if pooled else nn.Identity()
        for number, (blocks, inner, outputs) in enumerate(stages, 1):
            first = Block(width, inner, outputs, min(number, 2), groups)
            rest = [Block(outputs, inner, outputs, 1, groups) for _ in range(blocks - 1)]
            self.add_module(f"layer{number}", nn.Sequential(first, *rest))
            width = outputs

    def forward(self, x: Tensor) -> Tensor:
        return nn.Sequential(*self.children())(x).mean((2, 3))
