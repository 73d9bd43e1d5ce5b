import os
from pathlib import Path

import yaml

from extractors.files import write_whole
from pipeline.errors import UserError, say
from pipeline.exports.naming import safe_name
from pipeline.exports.table import inert, write_csv
from pipeline.extract import video_files
from pipeline.manifests.manifest import FORMAT_VERSION
from pipeline.manifests.tables import SPLITS


def draft_row(video: Path, any_tagged: bool) -> tuple[str, str, str]:
    """`video` is counted from the data folder. Beside tagged videos, one without a tag is there to be searched."""
    splits = [SPLITS[name.casefold()] for name in video.parent.parts if name.casefold() in SPLITS]
    tag = folder_tag(video)
    split = splits[0] if splits else "predict" if any_tagged and not tag else "train"
    # Both guards keep a spreadsheet from running the cell, and neither changes what the cell means to us.
    return inert(video.as_posix(), "./"), split, inert(tag, " ")


def folder_tag(video: Path) -> str:
    return next((name for name in reversed(video.parent.parts) if name.casefold() not in SPLITS), "")


def init(folder: Path | None, name: str | None) -> None:
    if folder and not folder.is_dir():
        raise UserError(f"{folder}: there is no such folder")
    name = safe_name(name or (folder.resolve().name if folder else "my_videos"))
    home = Path("datasets", name)
    if taken := [path for path in (home / "manifest.yaml", home / "videos.csv") if path.exists()]:
        raise UserError(f"{taken[0]} exists already; edit it, or choose another --name")
    videos = [path.relative_to(folder) for path in video_files([folder])] if folder else []
    any_tagged = any(map(folder_tag, videos))
    write_csv(home / "videos.csv", [("video", "split", "labels"), *(draft_row(video, any_tagged) for video in videos)])
    data = folder.resolve() if folder else home.resolve()
    where = os.path.relpath(data, home.resolve()) if data.is_relative_to(Path.cwd()) else str(data)
    keys = yaml.safe_dump(
        {"version": FORMAT_VERSION, "data": where, "settings": {}}, sort_keys=False, allow_unicode=True
    )
    write_whole(home / "manifest.yaml", keys.encode())
    print(home / "videos.csv")
    first = "Look it over" if any_tagged else "Fill in the labels" if videos else f"Put videos in {home} and list them"
    say(f"Drafted the data set {name} with {len(videos):,} videos. {first}, then:\n  wtalc run --config dataset={name}")
