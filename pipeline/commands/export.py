import pkgutil
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import say
from pipeline.exports import EXPORTS
from pipeline.manifests.finder import Finder
from pipeline.results import read_by_video
from wtalc.evaluation import refuse_nonsense
from wtalc.segments import Segments


def export(detections: Path, formats: Sequence[str], out: Path, videos: Path, min_score: float | None) -> None:
    everything = read_by_video(detections)
    refuse_nonsense(Segments.of((video, *each) for video, found in everything.items() for each in found))
    kept = {video: [f for f in found if min_score is None or f[3] >= min_score] for video, found in everything.items()}
    for name in formats:
        pkgutil.resolve_name(EXPORTS[name])(kept, out, Finder(videos))
    say(f"Wrote {sum(map(len, kept.values())):,} detections of {len(kept):,} videos to {out}")
