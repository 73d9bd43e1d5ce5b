"""A trained model: its card, its network, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from wtalc.batches import Batch
from wtalc.errors import InputError
from wtalc.methods import METHODS, Method
from wtalc.model_card import METADATA_KEY, ModelCard, read_card
from wtalc.prediction import Prediction


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Method

    @classmethod
    def load(cls, path: Path, device: torch.device | str = "cpu") -> Self:
        card = read_card(path)
        with torch.device("meta"):
            network = METHODS[card.settings.method](card)
        try:
            network.load_state_dict(safetensors.torch.load_file(path), assign=True)
        except RuntimeError as error:
            raise InputError(f"{path}: its tensors do not fit the network that it describes") from error
        return cls(card, network.to(device).eval())

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.network.state_dict(), {METADATA_KEY: self.card.model_dump_json()})

    @torch.inference_mode()
    def predict(self, features: NDArray[np.float32]) -> Prediction:
        """`features` is [rows, width], with RGB before flow."""
        width = sum(self.card.stream_widths)
        if features.ndim != 2 or features.shape[1] != width or not len(features):
            raise InputError(f"The model takes features of shape [rows, {width}], not {list(features.shape)}.")
        if not np.isfinite(features).all():
            raise InputError("The features hold NaN or infinite values.")
        rows = torch.as_tensor(features, dtype=torch.float32, device=next(self.network.parameters()).device)
        video = Batch(rows, [len(rows)], np.zeros((1, len(self.card.classes)), bool))
        return Prediction(*(part.cpu().numpy().copy() for part in self.network.predict(video)))
