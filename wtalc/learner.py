"""What the training loop asks of a network."""

import math
from abc import ABC, abstractmethod

import torch
from torch import nn

from wtalc.batches import Batch

WARM_UP = 0.05


class Learner(nn.Module, ABC):
    """`progress` runs from 0 to 1 over the training."""

    @abstractmethod
    def loss(self, batch: Batch, progress: float) -> dict[str, torch.Tensor]:
        """The losses to plot. Training lowers "total"."""

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def rate(self, progress: float) -> float: ...


def rise_and_fall(progress: float) -> float:
    """A schedule that ends at 0, so that the last checkpoint is a settled one."""
    return min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
