"""`wtalc_plus`: the paper's losses on each stream alone, and rows taught by what both streams found together."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wtalc import losses
from wtalc.batches import Batch, TrainingVideo
from wtalc.layers import dropout, xavier_linear
from wtalc.learner import Learner, rise_and_fall
from wtalc.model_card import ModelCard

HIDDEN_WIDTH, INPUT_DROPOUT, HIDDEN_DROPOUT, WEIGHT_DECAY = 256, 0.3, 0.5, 1.0
CASL_FROM = 0.25  # of the training; from a random start it may settle on idle rows, which are alike in all videos
SELF_TRAINING_FROM = 0.4  # before that the activations are too poor to teach anything
SHARPNESS = 10
STATISTICS_VIDEOS, STATISTICS_ROWS = 500, 200


class Branch(nn.Module):
    """One stream. `locator` says when, and `judge`, which is linear and so overfits less, says what."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))
        self.hidden, self.locator = xavier_linear(width, HIDDEN_WIDTH), xavier_linear(HIDDEN_WIDTH, classes)
        self.judge = nn.Linear(width, classes)
        nn.init.zeros_(self.judge.weight)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The embedded rows, the locator's activations, and the judge's."""
        centred = ((features - self.mean.to(features.dtype)) * self.scale).to(features.dtype)
        embedded = self.hidden(dropout(centred, INPUT_DROPOUT, self.training)).relu_()
        embedded = dropout(embedded, HIDDEN_DROPOUT, self.training)
        judged = self.judge(dropout(features, INPUT_DROPOUT, self.training)).float() * self.scale
        return embedded, self.locator(embedded).float(), judged


def row_targets(activations: Tensor, batch: Batch) -> Tensor:
    """[row, class + background]. A row is a tagged class where that class is nearer to its peak than to its floor.

    The floor is the class's level in videos without it, so an activity that fills its video leaves no background.
    """
    tags = batch.tags[batch.owner]
    highest, lowest = (
        batch.by_video(activations, -torch.inf).amax(dim=1),
        batch.by_video(activations, torch.inf).amin(dim=1),
    )
    elsewhere = (activations * (1 - tags)).sum(dim=0) / (1 - tags).sum(dim=0)  # NaN if there is none, which fmin skips
    floor = torch.fmin(lowest, elsewhere)
    heights = (activations - floor[batch.owner]) / (highest - floor + 1e-6)[batch.owner]
    shares = torch.sigmoid(SHARPNESS * (heights - 0.5)) * tags
    return torch.cat([shares, (1 - shares.sum(dim=1, keepdim=True)).relu()], dim=1)


def absence_loss(activations: Tensor, batch: Batch) -> Tensor:
    """No row is of a class that its video lacks. Without this, one class may win by default and claim the idle rows."""
    possible = functional.pad(batch.tags[batch.owner], (0, 1), value=1) > 0
    return -losses.log_probabilities(activations, background=True).where(possible, -torch.inf).logsumexp(dim=1).mean()


class WtalcPlus(Learner):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.settings, self.background, self.without = card.settings, card.background, card.settings.plus_without
        self.widths = [sum(card.stream_widths)] if "separate_streams" in self.without else card.stream_widths
        self.branches = nn.ModuleList(Branch(width, len(card.classes)) for width in self.widths)
        self.pool_ratio = int(np.clip(round(card.median_rows**0.5), 2, 8))  # short videos pool a larger share

    def compress(self, features: Tensor) -> tuple[Tensor, ...]:
        """The root keeps a few large channels from deciding everything."""
        return (features if "scaling" in self.without else features.abs().sqrt().copysign(features)).split(
            self.widths, dim=1
        )

    def prepare(self, videos: Sequence[TrainingVideo]) -> None:
        """Centre and scale each stream, by a sample of the training set."""
        if "scaling" in self.without:
            return
        sample = [video.features[:] for video in videos[:: len(videos) // STATISTICS_VIDEOS + 1]]
        rows = torch.cat([torch.tensor(each[:: len(each) // STATISTICS_ROWS + 1]) for each in sample])
        for branch, stream in zip(self.branches, self.compress(rows), strict=True):
            branch.mean, branch.scale = stream.mean(dim=0), (stream.var(dim=0, correction=0).mean() + 1e-12).rsqrt()

    def forward(self, batch: Batch) -> list[tuple[Tensor, Tensor, Tensor]]:
        return [branch(stream) for branch, stream in zip(self.branches, self.compress(batch.features), strict=True)]

    def scores(self, located: Tensor, judged: Tensor, batch: Batch) -> list[Tensor]:
        heads = [located] if "linear_classifier" in self.without else [located, judged]
        return [losses.video_scores(activations, batch, self.pool_ratio) for activations in heads]

    def loss(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        streams = self(batch)
        mil = casl = rows = torch.zeros((), device=batch.features.device)
        teaches = progress > SELF_TRAINING_FROM and "self_training" not in self.without
        targets = (
            row_targets(torch.stack([located.detach() for _, located, _ in streams]).mean(dim=0), batch)
            if teaches
            else None
        )
        for embedded, located, judged in streams:
            mil = mil + sum(
                losses.mil_loss(each, batch.tags, self.background) for each in self.scores(located, judged, batch)
            )
            if progress > CASL_FROM and "casl" not in self.without:
                casl = casl + losses.casl_loss(embedded, located, batch, self.settings.margin)
            if targets is not None:
                rows = rows - (targets * losses.log_probabilities(located, background=True)).sum(dim=1).mean()
            elif "absence_loss" not in self.without:
                rows = rows + absence_loss(located, batch)
        return {"total": mil + casl + rows, "mil": mil, "casl": casl, "rows": rows}

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    def rate(self, progress: float) -> float:
        return self.settings.plus_learning_rate * rise_and_fall(progress)

    def predict(self, video: Batch) -> tuple[Tensor, Tensor, Tensor]:
        _, located, judged = (torch.stack(part).mean(dim=0) for part in zip(*self(video), strict=True))
        (scores,) = torch.stack(self.scores(located, judged, video)).mean(dim=0)
        return located, scores, losses.log_probabilities(scores, self.background).exp()[: len(scores)]
