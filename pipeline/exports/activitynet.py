"""ActivityNet's result format, under the bare ids that its script and server know."""

from pathlib import Path

from pipeline.exports.naming import file_stems
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked, write_detections


def export(videos: Ranked, out: Path, _: Finder) -> None:
    stems = file_stems(videos)
    write_detections(out / "activitynet.json", {stems[video]: found for video, found in videos.items()})
