"""pytorchvideo's networks, cut before their classifiers."""

from collections import OrderedDict
from typing import Any
from unittest import mock

import torch
from torch import nn

# On import its dependency fvcore compiles two losses, which we never call, with a function that torch has removed.
with mock.patch.object(torch.jit, "script", lambda function: function, create=True):
    from pytorchvideo.layers.swish import Swish
    from pytorchvideo.models import hub as hub

SLOW_FRAMES = (0, 4, 8, 13, 17, 22, 26, 31)  # 8 of SlowFast's 32, evenly spaced from the first to the last


class GlobalMean(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.float().mean(dim=(2, 3, 4))


class Headless(nn.Module):
    """Keeps the name `blocks`, which the checkpoints use."""

    def __init__(self, blocks: nn.ModuleList, two_paths: bool) -> None:
        super().__init__()
        self.blocks, self.two_paths, self.mean = blocks, two_paths, GlobalMean()

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        x: Any = [clips[:, :, list(SLOW_FRAMES)], clips] if self.two_paths else clips
        for block in self.blocks:
            x = block(x)
        return torch.cat([self.mean(path) for path in ([x[0], x[1]] if self.two_paths else [x])], dim=1)


def headless(name: str, **options: Any) -> nn.Module:
    """On the meta device, ready for `fill`."""
    with torch.device("meta"):
        blocks = getattr(hub, name)(**options).blocks
    two_paths = name.startswith("slowfast")
    if name.startswith("x3d"):  # its head has two more convolutions, around the pooling
        blocks[-1].pool.pool = nn.AdaptiveAvgPool3d(1)
        blocks[-1] = nn.Sequential(OrderedDict(pool=blocks[-1].pool))
    else:
        del blocks[-2 if two_paths else -1 :]
    for path, module in list(blocks.named_modules()):
        if isinstance(module, Swish):
            blocks.set_submodule(path, nn.SiLU())  # the same function, in one pass
    return Headless(blocks, two_paths)
