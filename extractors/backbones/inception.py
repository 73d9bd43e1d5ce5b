"""Inception-I3D (Carreira and Zisserman 2017) up to its average pooling. Names match the published checkpoints."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional

# Output channels of a block's convolutions: b0, b1a, b1b, b2a, b2b, b3b.
WIDTHS = {
    "3b": (64, 96, 128, 16, 32, 32),
    "3c": (128, 128, 192, 32, 96, 64),
    "4b": (192, 96, 208, 16, 48, 64),
    "4c": (160, 112, 224, 24, 64, 64),
    "4d": (128, 128, 256, 24, 64, 64),
    "4e": (112, 144, 288, 32, 64, 64),
    "4f": (256, 160, 320, 32, 128, 128),
    "5b": (256, 160, 320, 32, 128, 128),
    "5c": (384, 192, 384, 48, 128, 128),
}


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv3d(inputs, outputs, kernel, stride, padding=kernel // 2 if stride == 1 else 0, bias=False)
    return nn.Sequential(OrderedDict(conv3d=conv, bn=nn.BatchNorm3d(outputs, eps=1e-3), relu=nn.ReLU()))


class Mixed(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        b0, b1a, b1b, b2a, b2b, b3b = widths
        self.b0 = unit(inputs, b0)
        self.b1a, self.b1b = unit(inputs, b1a), unit(b1a, b1b, 3)
        self.b2a, self.b2b = unit(inputs, b2a), unit(b2a, b2b, 3)
        self.b3a, self.b3b = nn.MaxPool3d(3, 1, 1), unit(inputs, b3b)
        self.outputs = b0 + b1b + b2b + b3b

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))], dim=1)


class InceptionI3d(nn.Sequential):
    """For sides that are multiples of 16, `ceil_mode` pads as TensorFlow's "same" rule does."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.add_module("Conv3d_1a_7x7", unit(channels, 64, kernel=7, stride=2))
        self.add_module("MaxPool3d_2a", nn.MaxPool3d((1, 3, 3), (1, 2, 2), ceil_mode=True))
        self.add_module("Conv3d_2b_1x1", unit(64, 64))
        self.add_module("Conv3d_2c_3x3", unit(64, 192, kernel=3))
        pools = {"3b": ((1, 3, 3), (1, 2, 2)), "4b": ((3, 3, 3), (2, 2, 2)), "5b": ((2, 2, 2), (2, 2, 2))}
        inputs = 192
        for name, widths in WIDTHS.items():
            if name in pools:
                self.add_module(f"MaxPool3d_{name[0]}a", nn.MaxPool3d(*pools[name], ceil_mode=True))
            block = Mixed(inputs, widths)
            self.add_module(f"Mixed_{name}", block)
            inputs = block.outputs

    def feature_map(self, clips: torch.Tensor) -> torch.Tensor:
        """[clip, channel, T, H, W] -> [clip, 1024, T / 8, H / 32, W / 32]."""
        x = functional.pad(clips, (2, 3, 2, 3, 2 + clips.shape[2] % 2, 3))  # the stem's "same" padding
        for layer in self.children():
            x = layer(x)
        return x

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        """For 16 frames of 224x224, this mean is the paper's 2x7x7 pooling."""
        return self.feature_map(clips).float().mean(dim=(2, 3, 4))
