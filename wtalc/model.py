"""A trained model: its card, its network, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from wtalc.batches import Batch, TrainingVideo
from wtalc.decoding import Decoded, Timeline, decode
from wtalc.errors import InputError
from wtalc.findings import calibrate
from wtalc.methods import METHODS, Method
from wtalc.model_card import METADATA_KEY, ModelCard, read_card
from wtalc.prediction import Prediction
from wtalc.proposals import propose
from wtalc.settings import DecodeSettings

ATTACHED = "attached/"


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Method
    attachments: dict[str, bytes] = field(default_factory=dict, repr=False)  # files that travel inside the model's

    @classmethod
    def load(cls, path: Path, device: torch.device | str = "cpu") -> Self:
        card = read_card(path)
        with torch.device("meta"):
            network = METHODS[card.settings.method](card)
        tensors = safetensors.torch.load_file(path)
        attached = [name for name in tensors if name.startswith(ATTACHED)]
        attachments = {name.removeprefix(ATTACHED): tensors.pop(name).numpy().tobytes() for name in attached}
        try:
            network.load_state_dict(tensors, assign=True)
        except RuntimeError as error:
            raise InputError(f"{path}: its tensors do not fit the network that it describes") from error
        return cls(card, network.to(device).eval(), attachments)

    def to_bytes(self) -> bytes:
        tensors = self.network.state_dict()
        for name, content in self.attachments.items():
            tensors[ATTACHED + name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        return safetensors.torch.save(tensors, {METADATA_KEY: self.card.model_dump_json()})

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

    def rank(self, prediction: Prediction, timeline: Timeline, settings: DecodeSettings) -> Decoded:
        if (settings.decoder or ("paper" if self.card.settings.method == "wtalc" else "multi")) == "paper":
            return decode(prediction, timeline, settings)
        return propose(prediction, timeline, self.card.calibration.floors)

    def calibrated(self, videos: Iterable[TrainingVideo]) -> Self:
        calibration = calibrate((self.predict(video.features[:]), video.classes) for video in videos)
        return replace(self, card=self.card.model_copy(update={"calibration": calibration}))
