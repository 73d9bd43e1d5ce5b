"""pytorchvideo's I3D ResNet-50, inflated from an ImageNet ResNet-50. It has never seen a video."""

import re
from functools import partial
from typing import Any

from extractors.backbones.spec import IMAGENET_MEAN, IMAGENET_STD, Backbone, Stream
from extractors.weights import HubFile

WEIGHTS = HubFile("timm/resnet50.a1_in1k", "5bb0baf33e1471e13522660758c902dcc0f4500a")
# From pytorchvideo's names to timm's, applied in order.
RENAMES = [
    (r"blocks\.0\.conv", "conv1"),
    (r"blocks\.0\.norm", "bn1"),
    (r"blocks\.(\d)\.res_blocks", lambda match: f"layer{max(int(match[1]) - 1, 1)}"),  # block 2 is a pooling
    (r"branch1_conv", "downsample.0"),
    (r"branch1_norm", "downsample.1"),
    (r"branch2\.conv_(.)", lambda match: f"conv{'abc'.index(match[1]) + 1}"),
    (r"branch2\.norm_(.)", lambda match: f"bn{'abc'.index(match[1]) + 1}"),
]


def image_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
    return name


def build(channels: int, state: Any) -> Any:
    from extractors.backbones.pytorchvideo_models import headless
    from extractors.checkpoints import MismatchError, fill

    network, inflated = headless("i3d_r50", input_channel=channels), {}
    for name, wanted in network.state_dict().items():
        value = state.get(image_name(name))
        if value is None and wanted.ndim:
            raise MismatchError(f"it has no tensor {image_name(name)}")
        if wanted.ndim == 5:
            if wanted.shape[1] == 2:
                value = value.mean(dim=1, keepdim=True).repeat(1, 2, 1, 1)
            # Spread over time so that a still clip gives what the image network gives.
            value = value.unsqueeze(2).repeat(1, 1, wanted.shape[2], 1, 1) / wanted.shape[2]
        inflated[name] = value
    return fill(network, inflated)


I3D_R50_IMAGENET = Backbone(
    window=16,
    streams={
        "rgb": Stream(partial(build, 3), WEIGHTS, range(0, 16, 2), IMAGENET_MEAN, IMAGENET_STD),
        # Flow is stretched so that one pixel a frame has the contrast of an ordinary edge.
        "flow": Stream(partial(build, 2), WEIGHTS, range(0, 16, 2), std=(0.05,)),
    },
)
