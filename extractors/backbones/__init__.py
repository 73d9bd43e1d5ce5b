"""The backbones, by the name that `features=` takes."""

from extractors.backbones.i3d import I3D
from extractors.backbones.i3d_r50_imagenet import I3D_R50_IMAGENET
from extractors.backbones.spec import Backbone
from extractors.errors import ExtractionError

BACKBONES = {"i3d": I3D, "i3d_r50_imagenet": I3D_R50_IMAGENET}


def find_backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise ExtractionError(f"There are no features named {name!r}; choose from {', '.join(BACKBONES)}.")
    return BACKBONES[name]
