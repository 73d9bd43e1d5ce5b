"""A second stage for `wtalc_plus`: judging each class again, by the rows where the first stage puts it."""

from collections.abc import Iterable, Sequence
from itertools import batched

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVEL, SHARPNESS = 0.6, 10  # a row counts above this height, from its video's lowest activation to its highest
WEIGHT, FIRST_STAGE_POWER = 4, 0.5


def summarise(streams: Sequence[Tensor], activations: Tensor) -> Tensor:
    """[row, class] -> [class, width]: the mean of each class's rows, with each stream at unit length."""
    lowest, highest = activations.aminmax(dim=0)
    shares = torch.sigmoid(SHARPNESS * ((activations - lowest) / (highest - lowest + 1e-9) - LEVEL))
    return torch.cat([functional.normalize(shares.T @ stream, dim=1) for stream in streams], dim=1)


class SecondLook(nn.Module):
    """Ridge regression from a summary to its class. It is solved in one step, so it has no schedule to tune."""

    mean: Tensor
    weight: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("weight", torch.zeros(classes, width))

    def fit(self, examples: Iterable[tuple[Tensor, int]]) -> None:
        """From a summary and a class for each tag of each video. Only their sums are kept."""
        counts, sums = self.weight.new_zeros(len(self.weight)).double(), torch.zeros_like(self.weight).double()
        scatter = sums.new_zeros(len(self.mean), len(self.mean))
        for some in batched(examples, 256, strict=False):
            summaries = torch.stack([summary for summary, _ in some]).double()
            labels = functional.one_hot(torch.tensor([label for _, label in some]), len(counts)).to(sums)
            counts, sums = counts + labels.sum(dim=0), sums + labels.T @ summaries
            scatter.addmm_(summaries.T, summaries)
        total = counts.sum().clamp(min=1)
        mean = sums.sum(dim=0) / total
        scatter -= total * mean.outer(mean)
        scatter.diagonal().add_(scatter.trace() / total + 1e-9)  # the penalty is one example's variance
        self.mean.copy_(mean)
        self.weight.copy_(torch.linalg.solve(scatter, (sums - counts.outer(mean)).T).T)

    def forward(self, summaries: Tensor, probabilities: Tensor) -> Tensor:
        """Shares the classes' probability out anew, and leaves background its own."""
        verdicts = ((summaries - self.mean) * self.weight).sum(dim=1)
        logits = FIRST_STAGE_POWER * probabilities.clamp(min=1e-30).log() + WEIGHT * verdicts
        return logits.softmax(dim=0) * probabilities.sum()
