"""The workflow's own overhead, with 2,000 and with 20,000 videos."""

import hashlib
from pathlib import Path

import av
import numpy as np

from benchmarks.measure import WTALC, Inputs, Rows, cost
from extractors.recipe import FeatureSettings, make_recipe
from extractors.shards import Shard, ShardHeader, Timing, save_shard
from extractors.store import Store

COUNTS = (2_000, 20_000)


def tiny_video(path: Path) -> bytes:
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, width=64, height=48)
        output.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")), *stream.encode()]
        )
    return path.read_bytes()


def collection(folder: Path, count: int, classes: int = 10, tested: int = 10) -> list[str]:
    """Distinct one-frame videos, of which one in `tested` is a test video. Returns their content ids."""
    (folder / "videos").mkdir(parents=True)
    template, lines, segments, ids = (
        tiny_video(folder / "template.mp4"),
        ["video,split,labels"],
        ["video,label,start,end"],
        [],
    )
    for number in range(count):
        content, name = template + b"\0\0\0\x0cfree" + number.to_bytes(4), f"videos/{number}.mp4"
        (folder / name).write_bytes(content)
        is_test, label = number % tested == 1, f"class {number // tested % classes}"
        lines.append(f"{name},{'test' if is_test else 'train'},{label}")
        segments += [f"{name},{label},1,5"] * is_test
        ids.append(hashlib.sha256(content).hexdigest())
    (folder / "videos.csv").write_text("\n".join(lines))
    (folder / "segments.csv").write_text("\n".join(segments))
    return ids


def fill_store(store: Path, ids: list[str], inputs: Inputs, rows: int, width: int) -> None:
    """Random features stand in for extraction, which has a section of its own."""
    recipe, random = make_recipe(FeatureSettings(**inputs.weights)), np.random.default_rng(0)
    timing = Timing(stride_seconds=0.64, window_seconds=0.64, duration_seconds=0.64 * rows)
    for video in ids:
        header = ShardHeader(recipe=recipe, video_id=video, video_name=video[:8], timing=timing)
        rgb, flow = random.random((2, rows, width), np.float32)
        save_shard(Store(store).path(recipe, video), Shard(rgb, flow, header))


def measure(inputs: Inputs) -> Rows:
    yield ["Videos", "First check, which opens each", "Dry run before extraction", "Rerun with nothing to do"]
    for count in COUNTS:
        folder = inputs.work / str(count)
        ids = collection(folder / "data", count)
        config = [
            "--config",
            "dataset=data",
            "steps=10",
            "hidden_width=8",
            *(f"{k}={v}" for k, v in inputs.weights.items()),
        ]
        first, dry = cost([*WTALC, "check", "data"], folder), cost([*WTALC, "run", "--dry-run", *config], folder)
        fill_store(folder / "results" / "features", ids, inputs, rows=8, width=8)
        cost([*WTALC, "run", *config], folder)
        again = cost([*WTALC, "run", *config], folder)
        if "Nothing to be done" not in again.output:
            raise RuntimeError(again.output)
        yield [f"{count:,}", str(first), str(dry), str(again)]
