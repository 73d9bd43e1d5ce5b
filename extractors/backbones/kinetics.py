"""pytorchvideo's RGB networks with their Kinetics-400 weights, sampled and normalised as its model zoo tests them."""

from functools import partial
from typing import Any

from extractors.backbones.spec import Backbone, Stream
from extractors.weights import WebFile

ZOO = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics"


def build(name: str, state: Any) -> Any:
    from extractors.backbones.pytorchvideo_models import headless
    from extractors.checkpoints import fill

    return fill(headless(name), state)


def kinetics(name: str, file: str, frames: int, step: int) -> Backbone:
    weights = WebFile(f"{ZOO}/{file}.pyth")
    stream = Stream(partial(build, name), weights, range(0, frames * step, step), mean=(0.45,), std=(0.225,))
    return Backbone({"rgb": stream}, window=frames * step, fps=30, crop_size=256)


KINETICS = {
    "i3d_r50": kinetics("i3d_r50", "I3D_8x8_R50", 8, 8),
    "slow_r50": kinetics("slow_r50", "SLOW_8x8_R50", 8, 8),
    "slowfast_r50": kinetics("slowfast_r50", "SLOWFAST_8x8_R50", 32, 2),
    "x3d_m": kinetics("x3d_m", "X3D_M", 16, 5),
    "r2plus1d_r50": kinetics("r2plus1d_r50", "R2PLUS1D_16x4_R50", 16, 4),
}
