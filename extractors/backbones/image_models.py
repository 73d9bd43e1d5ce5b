"""Backbones made of timm's image networks: UntrimmedNet's two streams, and any model frozen."""

from functools import partial
from typing import Any

from extractors.backbones.spec import Backbone, Stream
from extractors.weights import HubFile

STEPS_PER_ROW, STACKED_FIELDS = 4, 5
AS_IS = {"mean": (0.0,), "std": (1.0,)}  # the network knows its own normalisation


def build(model: str, stacked: int, state: Any) -> Any:
    from extractors.backbones.timm_models import PerFrame

    return PerFrame.from_checkpoint(model, stacked, state)


def frozen_image_model(model: str) -> Backbone:
    """One frame from the middle of each 0.64 s."""
    return Backbone({"rgb": Stream(partial(build, model, 0), HubFile(f"timm/{model}"), [8], **AS_IS)}, window=16)


def untrimmednet(model: str) -> Backbone:
    """At 10 fps each step sees one frame or five flow fields, and a row is the mean of four steps."""
    weights, fields = HubFile(f"timm/{model}"), range(STEPS_PER_ROW + STACKED_FIELDS - 1)
    streams = {
        "rgb": Stream(partial(build, model, 0), weights, range(STEPS_PER_ROW), **AS_IS),
        "flow": Stream(partial(build, model, STACKED_FIELDS), weights, fields, std=(0.05,)),
    }
    return Backbone(streams, window=STEPS_PER_ROW, fps=10, tunable=True)
