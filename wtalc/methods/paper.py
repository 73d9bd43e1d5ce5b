"""W-TALC as Paul, Roy and Roy-Chowdhury describe it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wtalc import losses
from wtalc.batches import Batch, TrainingVideo
from wtalc.layers import dropout, xavier_linear
from wtalc.learner import Learner
from wtalc.model_card import ModelCard


class Wtalc(Learner):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.settings, self.background = card.settings, card.background
        self.hidden = xavier_linear(sum(card.stream_widths), card.settings.hidden_width)
        self.classifier = xavier_linear(card.settings.hidden_width, len(card.classes))

    def prepare(self, videos: Sequence[TrainingVideo]) -> None:
        """Learn what is needed of the training set before the first step: here, nothing."""

    def embed(self, features: Tensor) -> Tensor:
        """Equation 1: [row, width] -> [row, hidden_width]."""
        return dropout(self.hidden(features).relu_(), self.settings.dropout, self.training)

    def activate(self, embedded: Tensor) -> Tensor:
        """Equation 2: [row, hidden_width] -> [row, class]."""
        activations: Tensor = self.classifier(embedded)
        return activations.float()

    def loss(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        embedded = self.embed(batch.features)
        activations = self.activate(embedded)
        scores = losses.video_scores(activations, batch, self.settings.pool_ratio)
        mil = losses.mil_loss(scores, batch.tags, self.background)
        casl = losses.casl_loss(embedded, activations, batch, self.settings.margin)
        return {"total": losses.total_loss(mil, casl, self.settings.mil_weight), "mil": mil, "casl": casl}

    def optimizer(self) -> torch.optim.Optimizer:
        decay = losses.weight_decay(self.settings.weight_penalty)
        return torch.optim.Adam(self.parameters(), weight_decay=decay, fused=True)

    def rate(self, progress: float) -> float:
        return self.settings.learning_rate

    def predict(self, video: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of a `Prediction`, for a batch of one."""
        activations = self.activate(self.embed(video.features))
        (scores,) = losses.video_scores(activations, video, self.settings.pool_ratio)
        return activations, scores, losses.log_probabilities(scores, self.background).exp()[: len(scores)]
