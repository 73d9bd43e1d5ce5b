"""Extraction from a list of files, outside the workflow."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from extractors.errors import VideoError
from extractors.extraction import extract
from extractors.hardware import HardwareSettings, available_cores
from extractors.identify import identify
from extractors.recipe import Recipe, WeightsSettings
from extractors.store import Store, Video
from pipeline.errors import UserError
from pipeline.manifests.finder import files_under, is_video
from pipeline.progress import FootageProgress, progress_bar


def video_files(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the videos under it."""
    files: list[Path] = []
    for path in paths:
        found = list(filter(is_video, files_under(path))) if path.is_dir() else [path]
        if not found:
            raise UserError(f"{path}: this folder holds no videos")
        files += found
    return list(dict.fromkeys(files))


def refuse_failures(failures: Sequence[VideoError], videos: int) -> None:
    if failures:
        heading = [f"{len(failures)} of {videos} videos cannot be used; the others are done."] * (videos > 1)
        raise UserError("\n  ".join([*heading, *map(str, failures)]))


def identify_files(paths: Sequence[Path], store: Store, cores: int) -> list[Video | VideoError]:
    with store.memo("videos") as memo, progress_bar("Checking videos", len(paths), unit=" videos") as bar:
        return identify(paths, memo, cores, bar.update)


def extract_files(
    paths: Sequence[Path],
    recipe: Recipe,
    store: Store,
    weights: WeightsSettings,
    hardware: HardwareSettings,
    cores: int | None = None,
) -> list[Path | VideoError]:
    """For each path, its shard or what is wrong with it."""
    cores = cores or available_cores()
    found = identify_files(paths, store, cores)
    videos = [video for video in found if isinstance(video, Video)]
    with contextlib.closing(FootageProgress("Extracting", videos)) as progress:
        failures = extract(videos, recipe, store, weights, hardware, cores, progress)

    def outcome(video: Video) -> Path | VideoError:
        return (
            VideoError(video.path, failures[video.id].cause) if video.id in failures else store.path(recipe, video.id)
        )

    return [outcome(video) if isinstance(video, Video) else video for video in found]
