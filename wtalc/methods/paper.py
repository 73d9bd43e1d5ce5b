"""W-TALC as Paul, Roy and Roy-Chowdhury describe it."""

from torch import Tensor, nn

from wtalc import losses
from wtalc.batches import Batch
from wtalc.layers import dropout, xavier_linear
from wtalc.model_card import ModelCard


class Wtalc(nn.Module):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.settings, self.background = card.settings, card.background
        self.hidden = xavier_linear(sum(card.stream_widths), card.settings.hidden_width)
        self.classifier = xavier_linear(card.settings.hidden_width, len(card.classes))

    def embed(self, features: Tensor) -> Tensor:
        """Equation 1: [row, width] -> [row, hidden_width]."""
        return dropout(self.hidden(features).relu_(), self.settings.dropout, self.training)

    def activate(self, embedded: Tensor) -> Tensor:
        """Equation 2: [row, hidden_width] -> [row, class]."""
        activations: Tensor = self.classifier(embedded)
        return activations.float()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """The losses to plot. Training lowers "total"."""
        embedded = self.embed(batch.features)
        activations = self.activate(embedded)
        scores = losses.video_scores(activations, batch, self.settings.pool_ratio)
        mil = losses.mil_loss(scores, batch.tags, self.background)
        casl = losses.casl_loss(embedded, activations, batch, self.settings.margin)
        return {"total": losses.total_loss(mil, casl, self.settings.mil_weight), "mil": mil, "casl": casl}

    def predict(self, video: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of a `Prediction`, for a batch of one."""
        activations = self.activate(self.embed(video.features))
        (scores,) = losses.video_scores(activations, video, self.settings.pool_ratio)
        return activations, scores, losses.log_probabilities(scores, self.background).exp()[: len(scores)]
