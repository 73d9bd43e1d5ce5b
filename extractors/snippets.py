"""Single steps of a video, read in any order, for fine-tuning."""

import math
import zipfile
from pathlib import Path

import cv2
import numpy as np
import torch

from extractors.backbones.image_models import STACKED_FIELDS
from extractors.files import replacing
from extractors.flow.archive import FlowArchive
from extractors.recipe import Recipe
from extractors.store import Video
from extractors.video.decoder import DecoderPool

MOST_FRAMES = 128  # kept of one video, evenly spaced


def keep_frames(video: Video, recipe: Recipe, path: Path, decoders: DecoderPool) -> None:
    """Seeking is slow and inexact, so a video is decoded once, and a sample of its frames is kept as JPEG."""
    if path.exists():
        return
    fps = recipe.fps / max(math.ceil(video.seconds * recipe.fps / MOST_FRAMES), 1)
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive, decoders.borrow() as decoder:
        decoder.open(video.path, fps, recipe.short_side, 1)
        while len(frames := decoder.read(16)):
            for frame in frames:
                archive.writestr(f"{len(archive.filelist)}.jpg", cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes())


def spread_out(length: int, count: int, random: np.random.Generator) -> list[int]:
    """One position at random from each of `count` equal parts."""
    return [int((part + random.random()) * length / count) for part in range(count)]


def rgb_snippets(path: Path, count: int, random: np.random.Generator) -> list[torch.Tensor]:
    """uint8 [1, H, W, 3] each."""
    with zipfile.ZipFile(path) as archive:
        images = [archive.read(f"{number}.jpg") for number in spread_out(len(archive.filelist), count, random)]
    return [
        torch.from_numpy(cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR_RGB))[None] for image in images
    ]


def flow_snippets(path: Path, count: int, random: np.random.Generator) -> list[torch.Tensor]:
    """uint8 [5, H, W, 2] each, from kept flow."""
    with FlowArchive(path) as archive:
        firsts = spread_out(max(len(archive.filelist) - STACKED_FIELDS, 1), count, random)
        return [torch.stack(list(archive.fields(range(first, first + STACKED_FIELDS)).values())) for first in firsts]
