"""Quick ways to see that weights, preprocessing and flow are right, before a long extraction."""

import cv2
import numpy as np
from numpy.typing import NDArray

from extractors.backbones.i3d import I3D
from extractors.errors import ExtractionError
from extractors.flow import tvl1
from extractors.recipe import FeatureSettings

PICTURES, TOP_CLASSES = 4, 5
FULL_COLOUR_PIXELS = 4


def _flow(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    return tvl1(np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]))


def frames_beside_flow(clip: NDArray[np.uint8]) -> bytes:
    """A PNG. Hue is the direction of motion, and white is none."""
    rows = []
    for index in np.linspace(0, len(clip) - 2, PICTURES).astype(int):
        (flow,) = _flow(clip[index : index + 2])
        length, degrees = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
        colours = cv2.cvtColor(
            np.dstack([degrees, np.minimum(length / FULL_COLOUR_PIXELS, 1), np.ones_like(length)]), cv2.COLOR_HSV2BGR
        )
        rows.append(np.hstack([clip[index, ..., ::-1], (255 * colours).astype(np.uint8)]))
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()


def kinetics_classes(clip: NDArray[np.uint8], settings: FeatureSettings) -> dict[str, dict[str, float]]:
    """For each of I3D's streams, its likeliest classes with their probabilities."""
    import torch
    from torchvision.models.video import R3D_18_Weights

    from extractors.checkpoints import read_checkpoint
    from extractors.flow.fields import quantise
    from extractors.networks import build_network, network_input, views

    names, seen = R3D_18_Weights.KINETICS400_V1.meta["categories"], {}
    for stream in (name for name in I3D.streams if settings.streams in ("both", name)):
        path = settings.weights_file("i3d", stream)
        network, state = build_network("i3d", stream, path), read_checkpoint(path)
        if len(state.get("logits.conv3d.bias", ())) != len(names):
            raise ExtractionError(f"{path}: it has no classifier for the {len(names)} Kinetics classes")
        pictures = torch.from_numpy(clip) if stream == "rgb" else quantise(torch.from_numpy(_flow(clip)).movedim(-1, 1))
        features = network(network_input(torch.stack(views(pictures, "centre", I3D.crop_size)), I3D.streams[stream]))
        logits = state["logits.conv3d.weight"].flatten(1).float() @ features[0] + state["logits.conv3d.bias"]
        top = logits.softmax(dim=0).topk(TOP_CLASSES)
        seen[stream] = {names[index]: round(float(share), 3) for share, index in zip(*top, strict=True)}
    return seen
