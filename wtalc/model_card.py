"""What a model file says about itself. Reading it imports no torch."""

from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from wtalc.errors import InputError
from wtalc.settings import DecodeSettings, TrainSettings

FORMAT_VERSION = 1
METADATA_KEY = "wtalc.model"


class Calibration(BaseModel, frozen=True):
    """Each class's activations in the training videos."""

    floors: list[float] = []  # its usual level in videos without it
    cuts: list[float] = []  # the level at which a detection's confidence is a half
    peaks: list[float] = []  # its usual highest level in videos with it


class ModelCard(BaseModel, frozen=True):
    version: int = FORMAT_VERSION
    classes: list[str]
    background: bool  # whether training saw videos without any activity
    stream_widths: list[int]
    settings: TrainSettings
    seed: int
    median_rows: int = 1  # of the training videos
    calibration: Calibration = Calibration()
    recipe: dict[str, Any] = {}  # of the features that it was trained on
    decoding: DecodeSettings = DecodeSettings()  # the data set's own, for use on new videos


def read_card(path: Path) -> ModelCard:
    try:
        with safe_open(path, "numpy") as file:
            fields = orjson.loads((file.metadata() or {})[METADATA_KEY])
        if fields["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: model format {fields['version']} needs a newer wtalc")
        return ModelCard.model_validate(fields)
    except FileNotFoundError as error:
        raise InputError(f"{path}: the model file does not exist") from error
    except (SafetensorError, OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path}: it is damaged, or is not a model that wtalc trained") from error
