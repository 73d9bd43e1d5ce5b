from collections.abc import Sequence
from pathlib import Path
from typing import Any

from extractors.errors import VideoError
from extractors.shards import load_shard
from pipeline.errors import say
from pipeline.exports.table import write_table
from pipeline.extract import refuse_failures, video_files
from pipeline.localizer import Localizer
from pipeline.report.page import Page
from pipeline.report.timelines import media, timeline_record
from pipeline.results import readable, write_detections, write_json
from pipeline.summary import text_table
from wtalc.findings import CONFIDENT


def localize(
    videos: Sequence[Path], model: Path, out: Path | None, confidence: float | None, ranked: bool, **options: Any
) -> None:
    localizer, paths = Localizer(model, **options), video_files(videos)
    confidence = CONFIDENT if confidence is None else confidence
    if out:
        out.mkdir(parents=True, exist_ok=True)
    found, probabilities, records, failures = {}, {}, [], []
    for path, shard in zip(paths, localizer.shards(paths), strict=True):
        if isinstance(shard, VideoError):
            failures.append(shard)
            continue
        result, name = localizer.localize(load_shard(shard)), readable(path)
        found[name], probabilities[name] = result.ranked if ranked else result.above(confidence), result.probabilities
        if out:
            shown = media(None if path == shard else path, shard, out / "report.html", len(paths))
            records.append(timeline_record(result) | shown | {"name": name, "tags": None, "truth": None})
    rows = [[video, label, *(f"{n:.2f}" for n in rest)] for video in found for label, *rest in found[video]]
    if rows:
        print(
            text_table(
                [["video", "activity", "start", "end", "score" if ranked else "confidence"], *rows], text_columns=2
            )
        )
    for video in (video for video in found if not found[video]):
        say(f"{video}: none of the model's activities was found")
    if out and found:
        write_detections(out / "detections.json", found)
        write_table(out / "detections.csv", found)
        write_json(out / "classes.json", probabilities)
        subtitle = f"{len(found):,} video{'s' * (len(found) > 1)}, searched for {len(localizer.classes)} activities."
        page = Page("Detections", subtitle, classes=localizer.classes, videos=records, threshold=confidence)
        page.write(out / "report.html")
        say(f"Report: {out / 'report.html'}")
    refuse_failures(failures, len(paths))
