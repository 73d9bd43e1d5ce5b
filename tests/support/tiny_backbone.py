"""A backbone that costs nothing: the mean of each channel, through a fixed layer."""

import dataclasses

from extractors.backbones.spec import Backbone, Stream


def build(state):
    from torch import nn

    from extractors.checkpoints import fill

    width, channels = state["2.weight"].shape
    return fill(nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(channels, width), nn.ReLU()), state)


rgb = Stream(build, None, range(16))
BACKBONE = Backbone({"rgb": rgb, "flow": dataclasses.replace(rgb, std=(0.02,))}, window=16, short_side=48, crop_size=32)
