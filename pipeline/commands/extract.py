from collections.abc import Sequence
from pathlib import Path
from typing import Any

from extractors.errors import VideoError
from extractors.hardware import HardwareSettings
from extractors.recipe import FeatureSettings, make_recipe
from extractors.store import Store
from pipeline.extract import extract_files, refuse_failures, video_files
from pipeline.results import INDEX, read_index, write_index
from pipeline.settings import validated


def extract(videos: Sequence[Path], out: Path, device: str, precision: str, cores: int | None, **given: Any) -> None:
    settings = validated(FeatureSettings, {name: value for name, value in given.items() if value is not None})
    hardware = validated(HardwareSettings, {"device": device, "precision": precision})
    paths = video_files(videos)
    outcomes = extract_files(paths, make_recipe(settings), Store(out), settings, hardware, cores)
    made = {str(path): shard for path, shard in zip(paths, outcomes, strict=True) if isinstance(shard, Path)}
    for video, shard in made.items():
        print(f"{video}\t{shard}")
    if made:
        write_index(out / INDEX, (read_index(out / INDEX) if (out / INDEX).exists() else {}) | made)
    refuse_failures([error for error in outcomes if isinstance(error, VideoError)], len(paths))
