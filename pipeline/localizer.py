"""Using a trained model on videos or on features."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from numpy.typing import NDArray
from pydantic import TypeAdapter

from extractors.backbones import recipe_name
from extractors.errors import VideoError
from extractors.files import write_whole
from extractors.hardware import HardwareSettings
from extractors.recipe import ImportedRecipe, Recipe, WeightsSettings, differences
from extractors.shards import Shard, load_shard
from extractors.store import Store
from pipeline.errors import UserError
from pipeline.extract import extract_files
from wtalc.decoding import Timeline
from wtalc.findings import CONFIDENT, findings
from wtalc.model import Model
from wtalc.prediction import Prediction
from wtalc.settings import DecodeSettings


class Detection(NamedTuple):
    label: str
    start: float  # seconds from the first displayed frame
    end: float
    confidence: float


@dataclass(frozen=True)
class Result:
    """What a model found in one video."""

    candidates: list[Detection] = field(repr=False)  # in time order; within a class, none overlaps another
    ranked: list[Detection] = field(repr=False)  # the long list that mAP needs; its scores only rank
    probabilities: dict[str, float]  # of each class, for the whole video
    prediction: Prediction = field(repr=False)
    timeline: Timeline

    @property
    def detections(self) -> list[Detection]:
        """The short list: what the model is confident of."""
        return self.above(CONFIDENT)

    def above(self, confidence: float) -> list[Detection]:
        return [found for found in self.candidates if found.confidence >= confidence]


class Localizer:
    """`Localizer("model.safetensors").localize("video.mp4").detections`"""

    def __init__(
        self,
        model: Path | str,
        *,
        weights_rgb: Path | str | None = None,
        weights_flow: Path | str | None = None,
        features: Path | str | None = None,  # the file of the user's own backbone, if the model was trained on one
        store: Path | str | None = None,
        device: str = "auto",
        cores: int | None = None,
        decoding: DecodeSettings | None = None,
    ) -> None:
        self.path, self.cores = Path(model), cores
        self.hardware = HardwareSettings.model_validate({"device": device})
        self.model = Model.load(self.path, self.hardware.torch_target()[0])
        self.decoding, self.classes = decoding or self.model.card.decoding, self.model.card.classes
        self.recipe: Recipe | ImportedRecipe = TypeAdapter(Recipe | ImportedRecipe).validate_python(
            self.model.card.recipe
        )
        self.weights = WeightsSettings.model_validate({"weights_rgb": weights_rgb, "weights_flow": weights_flow})
        self.store = Store(Path(store) if store else _default_store(self.path))
        if features:
            recipe_name(str(features))

    def localize(self, source: Path | str | Shard) -> Result:
        """From a video, a shard's path, or a loaded shard."""
        if not isinstance(source, Shard):
            (shard,) = self.shards([Path(source)])
            if isinstance(shard, VideoError):
                raise shard
            source = load_shard(shard)
        if source.recipe.key != self.recipe.key:
            what = differences(source.recipe, self.recipe)
            raise UserError(f"The features of {source.header.video_name} do not belong with {self.path}: {what}.")
        return self._result(source.joined, Timeline(**source.timing.model_dump()))

    def localize_features(self, features: NDArray[Any], row_seconds: float | None = None) -> Result:
        """From an array [rows, width], RGB before flow. By default the model's recipe times its rows."""
        if row_seconds:
            stride = window = row_seconds
        elif isinstance(self.recipe, Recipe):
            stride, window = self.recipe.stride / self.recipe.fps, self.recipe.window / self.recipe.fps
        else:
            raise UserError("This model was trained on imported features, so pass row_seconds.")
        return self._result(np.asarray(features), Timeline(stride, window, (len(features) - 1) * stride + window))

    def shards(self, paths: Sequence[Path]) -> Iterator[Path | VideoError]:
        """Each path's shard. Videos are extracted by the model's recipe, unless the store holds them."""
        videos = [path for path in paths if path.suffix != ".safetensors"]
        extracted: Iterator[Path | VideoError] = iter(())
        if videos:
            if not isinstance(self.recipe, Recipe):
                raise UserError(f"{self.path} was trained on imported features, so it cannot be given a video.")
            weights, store = self._weights(self.recipe), self._store_with_tuned_weights(self.recipe)
            extracted = iter(extract_files(videos, self.recipe, store, weights, self.hardware, self.cores))
        return (path if path.suffix == ".safetensors" else next(extracted) for path in paths)

    def _weights(self, recipe: Recipe) -> WeightsSettings:
        for stream, wanted in recipe.weights.items():
            given = getattr(self.weights, f"weights_{stream}")
            if given and not recipe.is_tuned and self.weights.weights_id(recipe.features, stream) != wanted:
                raise UserError(
                    f"{given} is not the {stream} weights file that {self.path} was trained with ({wanted})."
                )
        return self.weights

    def _store_with_tuned_weights(self, recipe: Recipe) -> Store:
        """The store itself if it holds the model's own fine-tuned weights, or else a part of it that is given them."""
        own, store = self.model.attachments, self.store
        if any(
            not path.exists() or path.read_bytes() != own[name] for name, path in store.tuned_weights(recipe).items()
        ):
            store = Store(store.root / f"tuned-{hashlib.sha256(b''.join(own.values())).hexdigest()[:16]}")
            for name, path in store.tuned_weights(recipe).items():
                if not path.exists():
                    write_whole(path, own[name])
        return store

    def _result(self, features: NDArray[np.float32], timeline: Timeline) -> Result:
        prediction = self.model.predict(features)
        ranked, calibration = self.model.rank(prediction, timeline, self.decoding), self.model.card.calibration
        return Result(
            [Detection(self.classes[label], *rest) for label, *rest in findings(prediction, timeline, calibration)],
            [Detection(self.classes[label], *rest) for label, *rest in ranked],
            dict(zip(self.classes, prediction.probabilities.tolist(), strict=True)),
            prediction,
            timeline,
        )


def _default_store(model: Path) -> Path:
    """The store of the results folder that holds the model, or else one in the user's cache."""
    with contextlib.suppress(IndexError):
        beside = model.resolve().parents[4] / "features"
        if (beside / ".memo").is_dir() and os.access(beside, os.W_OK):
            return beside
    return platformdirs.user_cache_path("wtalc") / "features"
