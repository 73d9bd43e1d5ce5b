"""What extraction needs to know about a backbone. Describing one imports no torch; building it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from extractors.video import FPS, SHORT_SIDE
from extractors.weights import HubFile, WebFile

if TYPE_CHECKING:
    from torch import nn

    from extractors.checkpoints import State

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Stream:
    build: Callable[[State], nn.Module]  # the network maps [clip, channel, time, H, W] to [clip, width]
    weights: WebFile | HubFile | None  # None if the user must always name a file
    frames: Sequence[int]  # the frames, or flow fields, that it sees, counted from the row's start
    mean: Sequence[float] = (0.5,)  # per channel, of values scaled to [0, 1]
    std: Sequence[float] = (0.5,)


@dataclass(frozen=True)
class Backbone:
    streams: dict[str, Stream]  # "rgb", "flow" or both
    window: int  # the frames that one row covers
    fps: float = FPS
    short_side: int = SHORT_SIDE
    crop_size: int = 224
    tunable: bool = False  # whether the workflow fine-tunes it on the data set's tags
