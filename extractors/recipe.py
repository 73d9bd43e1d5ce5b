"""Everything that decides a shard's values, and the settings that it comes from."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from extractors.backbones import find_backbone, recipe_name
from extractors.errors import ExtractionError
from extractors.files import short_key
from extractors.flow import PRESETS, FlowPreset
from extractors.weights import fetch, weights_id

Crops = Literal["centre", "five", "ten", "whole"]
STREAMS = ("rgb", "flow")
TUNED = "tuned-"


def folder_name(features: str) -> str:
    name = Path(features).stem if features.endswith(".py") else features.partition("@")[0]
    return re.sub(r"[^\w.-]|^\.", "-", name)


class WeightsSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    weights_rgb: Path | None = Field(None, description="Checkpoint of the RGB stream; by default the published one.")
    weights_flow: Path | None = Field(None, description="Checkpoint of the flow stream; by default the published one.")

    def weights_file(self, features: str, stream: str) -> Path:
        given: Path | None = getattr(self, f"weights_{stream}")
        return given or fetch(find_backbone(features).streams[stream].weights, stream)

    def weights_id(self, features: str, stream: str) -> str:
        published = None if getattr(self, f"weights_{stream}") else find_backbone(features).streams[stream].weights
        return (published and published.id) or weights_id(self.weights_file(features, stream))


class FeatureSettings(WeightsSettings):
    features: str = Field("i3d", description="The backbone: a name, or a Python file of your own.")
    streams: Literal["both", "rgb", "flow"] = Field("both", description="Which streams to extract.")
    flow_preset: Literal["standard", "fast"] = Field("standard", description="`fast` is a coarser, quicker TV-L1.")
    stride: int | None = Field(None, ge=1, description="Frames from one row to the next; by default a row's length.")
    crops: Crops = Field("centre", description="The centre, the mean of five or ten crops, or the whole frame.")
    short_side: int | None = Field(None, ge=32, le=1024, description="Frame size; by default the backbone's.")
    crop_size: int | None = Field(None, ge=32, multiple_of=16, description="Crop size; by default the backbone's.")


class FlowRecipe(BaseModel, frozen=True):
    fps: float
    short_side: int
    preset: FlowPreset
    revision: int = 1  # raised when a change to the code changes values

    @cached_property
    def key(self) -> str:
        return f"flow-{short_key(self.model_dump())}"


class Recipe(BaseModel, frozen=True):
    from_videos: ClassVar[bool] = True

    features: str
    weights: dict[str, str]  # per extracted stream, its checkpoint's id
    fps: float
    window: int
    stride: int
    short_side: int
    crop_size: int
    crops: Crops
    flow: FlowPreset | None
    revision: int = 1  # raised when a change to the code changes values

    @cached_property
    def key(self) -> str:
        return f"{folder_name(self.features)}-{short_key(self.model_dump())}"

    @property
    def is_tuned(self) -> bool:
        return any(weights.startswith(TUNED) for weights in self.weights.values())

    def tuned(self, how: Any) -> Recipe:
        """With each stream's weights named by all that decides their fine-tuning."""
        weights = {stream: TUNED + short_key([start, how]) for stream, start in self.weights.items()}
        return Recipe(**self.model_dump() | {"weights": weights})

    @property
    def flow_recipe(self) -> FlowRecipe | None:
        return FlowRecipe(fps=self.fps, short_side=self.short_side, preset=self.flow) if self.flow else None


class ImportedRecipe(BaseModel, frozen=True):
    """Features that someone else extracted. All that we know of them is the name that the manifest gives."""

    from_videos: ClassVar[bool] = False
    is_tuned: ClassVar[bool] = False

    imported: str

    @cached_property
    def key(self) -> str:
        return f"{folder_name(self.imported)}-{short_key(self.model_dump())}"


def make_recipe(settings: FeatureSettings) -> Recipe:
    backbone = find_backbone(features := recipe_name(settings.features))
    streams = [name for name in backbone.streams if settings.streams in ("both", name)]
    stride, short_side = settings.stride or backbone.window, settings.short_side or backbone.short_side
    crop_size = settings.crop_size or backbone.crop_size
    if not streams:
        raise ExtractionError(f"features={settings.features} has no {settings.streams} stream.")
    if stride > backbone.window:
        raise ExtractionError(f"stride={stride} would skip frames; {settings.features} allows up to {backbone.window}.")
    if crop_size > short_side:
        raise ExtractionError(f"crop_size={crop_size} does not fit in short_side={short_side}; lower it.")
    for stream in STREAMS:
        if stream not in backbone.streams and getattr(settings, f"weights_{stream}"):
            raise ExtractionError(f"features={settings.features} has no {stream} stream; drop weights_{stream}.")
    return Recipe(
        features=features,
        weights={stream: settings.weights_id(features, stream) for stream in streams},
        fps=backbone.fps,
        window=backbone.window,
        stride=stride,
        short_side=short_side,
        crop_size=crop_size,
        crops=settings.crops,
        flow=PRESETS[settings.flow_preset] if "flow" in streams else None,
    )


def differences(first: BaseModel, second: BaseModel) -> str:
    one: dict[str, Any] = first.model_dump()
    other: dict[str, Any] = second.model_dump()
    names = [name for name in one | other if one.get(name) != other.get(name)]
    if type(first) is not type(second):
        names = ["features", "imported"]
    return "; ".join(f"{name} is {one.get(name)}, not {other.get(name)}" for name in names)
