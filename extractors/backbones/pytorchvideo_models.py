"""pytorchvideo's networks, cut before their classifiers."""

import warnings
from typing import Any

import torch
from torch import nn


class GlobalMean(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.float().mean(dim=(2, 3, 4))


def headless(name: str, **options: Any) -> nn.Module:
    """On the meta device, ready for `fill`."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it still calls torch.jit.script
        from pytorchvideo.models import hub
    with torch.device("meta"):
        network: nn.Module = getattr(hub, name)(**options)
    network.get_submodule("blocks")[-1] = GlobalMean()  # type: ignore[operator]
    return network
