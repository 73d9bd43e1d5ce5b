"""The backbones, by the name that `features=` takes."""

import runpy
from collections.abc import Callable
from pathlib import Path

from extractors.backbones.i3d import I3D
from extractors.backbones.i3d_r50_imagenet import I3D_R50_IMAGENET
from extractors.backbones.image_models import frozen_image_model, untrimmednet
from extractors.backbones.kinetics import KINETICS
from extractors.backbones.spec import Backbone
from extractors.errors import ExtractionError
from extractors.files import content_id

BACKBONES: dict[str, Backbone] = {
    "i3d": I3D,
    "i3d_r50_imagenet": I3D_R50_IMAGENET,
    "untrimmednet": untrimmednet("resnet18.a1_in1k"),
    **KINETICS,
}
# Named as FAMILY/MODEL, where MODEL is one of timm's.
FAMILIES: dict[str, Callable[[str], Backbone]] = {"timm": frozen_image_model, "untrimmednet": untrimmednet}
_OWN: dict[str, Backbone] = {}


def recipe_name(features: str) -> str:
    """A user's file is run, and is known from then on by its name and content, so that it may move but not change.

    Only a setting leads here. A name that a model or shard holds never runs a file.
    """
    if not features.endswith(".py"):
        return features
    path = Path(features).expanduser()
    if not path.is_file():
        raise ExtractionError(f"{path}: the backbone's file does not exist")
    name = f"{path.stem}@{content_id(path)[:16]}"
    if name not in _OWN:
        backbone = runpy.run_path(str(path)).get("BACKBONE")
        if not isinstance(backbone, Backbone):
            raise ExtractionError(f"{path}: it must set BACKBONE to an extractors.backbones.spec.Backbone")
        _OWN[name] = backbone
    return name


def find_backbone(name: str) -> Backbone:
    family, _, model = name.partition("/")
    if backbone := BACKBONES.get(name) or _OWN.get(name):
        return backbone
    if family in FAMILIES and "." in model:
        return FAMILIES[family](model)
    if "@" in name:
        file = f"{name.rpartition('@')[0]}.py"
        raise ExtractionError(f"These features come from the file {file}; name it, unchanged, with --features.")
    choices = [*BACKBONES, *(f"{family}/MODEL.TAG" for family in FAMILIES), "FILE.py"]
    raise ExtractionError(f"There are no features named {name!r}; choose from {', '.join(choices)}.")
