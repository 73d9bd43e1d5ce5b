import sys
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from safetensors import SafetensorError, safe_open

from extractors import shards
from extractors.files import write_whole
from extractors.recipe import FeatureSettings
from extractors.video import FPS
from extractors.video.container import header_seconds, open_video
from extractors.video.frames import FrameReader
from pipeline.errors import UserError
from pipeline.results import readable
from wtalc.model_card import read_card

CLIP_FRAMES = 80


def inspect(path: Path, picture: Path | None, kinetics: bool, at: float, **settings: Any) -> None:
    is_stored = path.suffix == ".safetensors"
    if is_stored and (picture or kinetics):
        raise UserError(f"{path}: --picture and --kinetics need a video")
    facts = _stored(path) if is_stored else _video(path, picture, kinetics, at, FeatureSettings(**settings))
    yaml.safe_dump(
        {"file": readable(path)} | facts, sys.stdout, sort_keys=False, allow_unicode=True, default_flow_style=False
    )


def _stored(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            is_shard = shards.METADATA_KEY in (file.metadata() or {})
    except SafetensorError as error:
        raise UserError(f"{path}: it is damaged, or is not a shard or a model") from error
    if not is_shard:
        return {"kind": "model"} | read_card(path).model_dump(mode="json", exclude={"calibration"})
    shard = shards.load_shard(path)
    shape = {"rows": len(shard.rgb), "rgb_width": shard.rgb.shape[1], "flow_width": shard.flow.shape[1]}
    return {"kind": "shard"} | shape | shard.header.model_dump(mode="json")


def _video(path: Path, picture: Path | None, kinetics: bool, at: float, settings: FeatureSettings) -> dict[str, Any]:
    with open_video(path) as (container, stream):
        codec = stream.cctx
        facts: dict[str, Any] = {
            "kind": "video",
            "container": container.format.long_name,
            "stored_as": f"{codec.name}, {codec.width}x{codec.height}, {codec.pix_fmt}",
            "fps_from_header": round(float(stream.average_rate or stream.guessed_rate or 0), 3),
            "seconds_from_header": round(header_seconds(container, stream), 3),
        }
    reader = FrameReader(path)
    frames = list(islice(reader, first := int(at * FPS), first + (CLIP_FRAMES if picture or kinetics else 1)))
    if not frames:
        raise UserError(f"{path}: it ends at {reader.seconds:.2f} s, before --at {at:g}")
    facts["read_as"] = f"upright RGB, {frames[0].shape[1]}x{frames[0].shape[0]}, {FPS} fps"
    if picture or kinetics:
        from extractors import sanity

        clip = np.stack(frames + frames[-1:] * (17 - len(frames)))
        if picture:
            write_whole(picture, sanity.frames_beside_flow(clip))
            facts["picture"] = readable(picture)
        if kinetics:
            facts["kinetics"] = sanity.kinetics_classes(clip, settings)
    return facts
