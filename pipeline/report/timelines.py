"""What a page draws for one video."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import cv2
import numpy as np

from extractors.previews import preview_path, rows_per_picture

if TYPE_CHECKING:
    from pipeline.localizer import Result

MOST_POINTS, MOST_CLASSES = 1200, 4
PLOTTED_CONFIDENCE = 0.35  # a class that never reaches this gets no curve, unless it is a tag or the likeliest
PREVIEW_BYTES = 10 << 20  # for a whole page


def timeline_record(result: Result, tags: Sequence[str] = ()) -> dict[str, Any]:
    classes, timeline = list(result.probabilities), result.timeline
    by_confidence = [
        found.label for found in sorted(result.above(PLOTTED_CONFIDENCE), key=lambda found: -found.confidence)
    ]
    likeliest = max(classes, key=result.probabilities.__getitem__)
    shown = list(dict.fromkeys([*tags, *by_confidence, likeliest]))[: max(MOST_CLASSES, len(tags))]
    curves = result.prediction.activations[:, [classes.index(label) for label in shown]]
    rows = len(curves)
    step = -(-rows // MOST_POINTS)
    curves = np.maximum.reduceat(curves, np.arange(0, rows, step))
    levels = np.round(255 * (curves - curves.min()) / (np.ptp(curves) or 1)).astype(np.uint8)
    return {
        "duration": timeline.duration_seconds,
        "firstPoint": (timeline.window_seconds + (step - 1) * timeline.stride_seconds) / 2,
        "pointStep": step * timeline.stride_seconds,
        "previewSeconds": -(-rows // rows_per_picture(rows)) * rows_per_picture(rows) * timeline.stride_seconds,
        "curves": [
            [label, base64.b64encode(curve.tobytes()).decode()] for label, curve in zip(shown, levels.T, strict=True)
        ],
        "likeliest": [likeliest, round(result.probabilities[likeliest], 3)],
        "detections": [list(found) for found in result.candidates],
    }


def media(video: Path | None, shard: Path, page: Path, videos_on_page: int) -> dict[str, str | None]:
    """The video's address as seen from the page, and its preview strip."""
    relative = video and os.path.relpath(video.resolve(), page.resolve().parent)
    source = f"./{quote(os.fsencode(relative))}" if relative else None
    if not preview_path(shard).exists():
        return {"source": source, "preview": None}
    image, allowance = preview_path(shard).read_bytes(), PREVIEW_BYTES / videos_on_page
    if (
        len(image) > allowance
        and (picture := cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR)) is not None
    ):
        scale = max((allowance / len(image)) ** 0.5, 0.25)
        smaller = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image = cv2.imencode(".jpg", smaller, [cv2.IMWRITE_JPEG_QUALITY, 45])[1].tobytes()
    return {"source": source, "preview": "data:image/jpeg;base64," + base64.b64encode(image).decode()}
