"""The demo's videos: textured shapes that move now and then. No single frame shows which motion is under way."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from extractors.files import replacing, write_whole
from pipeline.exports.table import write_csv

FPS, WIDTH, HEIGHT, RADIUS = 25, 256, 192, 46
# Each motion's reach in x and y (pixels), in angle (degrees) and in scale. It swings to and fro.
MOTIONS = {"sway": (22, 0, 0, 0), "bounce": (0, 22, 0, 0), "twist": (0, 0, 50, 0), "pulse": (0, 0, 0, 0.35)}
VIDEOS_PER_MOTION = {"train": 8, "test": 3}
SETTINGS = {"features": "i3d_r50_imagenet", "short_side": 128, "crop_size": 112, "method": "wtalc_plus"}
Event = tuple[str, float, float]  # motion, start, end
Picture = NDArray[np.uint8]


def write_video(path: Path, frames: Iterable[Picture]) -> None:
    with replacing(path) as temporary, av.open(str(temporary), "w", "mp4") as output:
        stream = output.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"}, width=WIDTH, height=HEIGHT)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        output.mux(stream.encode())


def texture(random: np.random.Generator, grain: int, contrast: int, brightness: tuple[int, int]) -> Picture:
    noise = cv2.resize(
        random.normal(size=(HEIGHT // grain, WIDTH // grain)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
    )
    return np.asarray(np.clip(random.uniform(*brightness, 3) + contrast * noise[..., None], 0, 255), np.uint8)


def scene(events: Sequence[Event], seconds: float, random: np.random.Generator) -> Iterator[Picture]:
    floor, skin = texture(random, 16, 9, (25, 80)), texture(random, 8, 36, (110, 240))
    centre, corners = np.array([WIDTH, HEIGHT]) / 2 + random.uniform(-12, 12, 2), random.choice([4, 5, 6, 40])
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + random.uniform(0, np.pi)
    outline = (centre + RADIUS * np.stack([np.cos(angles), np.sin(angles)], axis=1)).astype(np.int32)
    shape = np.dstack([skin, cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.uint8), [outline], (255,), cv2.LINE_AA)])
    for time in np.arange(round(seconds * FPS)) / FPS:
        pose = np.zeros(4)
        for motion, start, end in events:
            if start <= time < end:
                swings = round(1.5 * (end - start))  # whole ones, so that it ends where it began
                pose += np.array(MOTIONS[motion]) * np.sin(2 * np.pi * swings * (time - start) / (end - start))
        matrix = cv2.getRotationMatrix2D(tuple(centre), pose[2], 1 + pose[3]) + np.pad(pose[:2, None], ((0, 0), (2, 0)))
        moved = cv2.warpAffine(shape, matrix, (WIDTH, HEIGHT))
        cover = moved[..., 3].astype(np.float32) / 255
        yield np.asarray(cv2.blendLinear(moved[..., :3].copy(), floor, cover, 1 - cover), np.uint8)


def script(motion: str, random: np.random.Generator) -> tuple[list[Event], float]:
    """One or two spells of the motion, perhaps one of another, and idle stretches between."""
    motions = [motion] * int(random.integers(1, 3)) + [str(random.choice(list(MOTIONS)))] * (random.random() < 0.4)
    events, time = [], 0.0
    for each in random.permutation(motions).tolist():
        start = round(time + random.uniform(2, 5), 2)
        events.append((each, start, time := round(start + random.uniform(2.5, 4.5), 2)))
    return events, time + random.uniform(2, 4)


def render_dataset(folder: Path) -> None:
    videos: list[Sequence[object]] = [("video", "split", "labels")]
    segments: list[Sequence[object]] = [("video", "label", "start", "end")]
    for split, count in VIDEOS_PER_MOTION.items():
        for number, motion in enumerate(list(MOTIONS) * count):
            name, random = f"videos/{split}_{number:02}.mp4", np.random.default_rng(len(videos))
            events, seconds = script(motion, random)
            if not (folder / name).exists():
                write_video(folder / name, scene(events, seconds, random))
            videos.append((name, split, ";".join(sorted({event[0] for event in events}))))
            segments += [(name, *event) for event in events if split == "test"]
    write_csv(folder / "videos.csv", videos)
    write_csv(folder / "segments.csv", segments)
    write_whole(folder / "manifest.yaml", yaml.safe_dump({"version": 1, "settings": SETTINGS}).encode())
