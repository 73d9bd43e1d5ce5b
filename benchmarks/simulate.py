"""Simulated features laid on a benchmark's real annotations: `python -m benchmarks.simulate DATASET DATA OUT`.

They test a method at the benchmark's shape (lengths, classes, how much of a video is action), and say nothing of
its score on the real videos.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from pipeline.exports.table import write_csv
from pipeline.manifests.dataset import Dataset, Problems
from pipeline.manifests.manifest import open_manifest
from pipeline.manifests.published import load_array

ROW_SECONDS, LATENT, WIDTH = 0.64, 64, 128
BLUR_ROWS, CONTEXT_ROWS = 0.8, 8
# For RGB, then flow: how strongly the action, the context beside it, the class's usual scene and the video show.
ACTION, CONTEXT, SCENE, VIDEO = np.array([[0.6, 0.8], [0.5, 0.3], [0.4, 0.1], [0.8, 0.5]])[..., None]
RESEMBLANCE = 0.6  # the cosine between a class's context and its action


def simulated_features(
    dataset: Dataset, durations: Mapping[str, float], width: int = WIDTH
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    random, by_video = np.random.default_rng(0), defaultdict(list)
    for segment in dataset.segments:
        by_video[segment[0]].append(segment[1:])

    def draw(*shape: int) -> NDArray[np.float64]:
        return random.normal(size=(*shape, 2, LATENT))

    labels = sorted({segment[1] for segment in dataset.segments})
    moving, kin, mixing = draw(), draw(len(labels) // 2 + 1), random.normal(size=(2, LATENT, width)) / LATENT**0.5
    actions = {
        label: (moving + kin[n // 2] + draw()) / 3**0.5 for n, label in enumerate(labels)
    }  # classes come in like pairs
    contexts = {label: RESEMBLANCE * actions[label] + (1 - RESEMBLANCE**2) ** 0.5 * draw() for label in labels}
    scenes = {label: draw() for label in labels}
    for entry in dataset.entries:
        times = (np.arange(max(int(durations[entry.name] / ROW_SECONDS), 1)) + 0.5) * ROW_SECONDS
        latent = VIDEO * draw() + gaussian_filter1d(draw(len(times)), 3, axis=0) * 2 + 0.6 * draw(len(times))
        for label in sorted({segment[0] for segment in by_video[entry.name]}):
            inside = np.zeros(len(times))
            for _, start, end in (segment for segment in by_video[entry.name] if segment[0] == label):
                inside[(start <= times) & (times < end)] = random.uniform(0.6, 1.4)
            near = np.minimum(3 * gaussian_filter1d(inside, CONTEXT_ROWS), 1) * (inside == 0)
            inside, near = (gaussian_filter1d(curve, BLUR_ROWS)[:, None, None] for curve in (inside, near))
            latent += ACTION * inside * actions[label] + CONTEXT * near * contexts[label] + SCENE * scenes[label]
        streams = [np.maximum(latent[:, stream] @ mixing[stream], 0) for stream in range(2)]
        yield entry.name, (0.3 * np.concatenate(streams, axis=1)).astype(np.float32)


def write_simulated(name: str, data: Path, out: Path) -> None:
    manifest = open_manifest({"dataset": name, "data": data})
    dataset = manifest.read(Problems())
    durations = {entry.name: entry.duration or 0.0 for entry in dataset.entries}
    if not all(durations.values()):  # Thumos14's own files give none, but W-TALC's annotation arrays do
        names, lengths = (load_array(manifest.finder.one(f"{part}.npy")) for part in ("videoname", "duration"))
        durations = dict(zip(names.astype(str).tolist(), lengths.ravel().tolist(), strict=True))
    rows = [(e.name, e.split, ";".join(e.labels or ()), durations[e.name]) for e in dataset.entries]
    write_csv(out / "videos.csv", [("video", "split", "labels", "duration"), *rows])
    tested = {entry.name for entry in dataset.split("test")}
    segments = dict.fromkeys(s for s in dataset.segments if s[0] in tested and s[3] > s[2])
    write_csv(out / "segments.csv", [("video", "label", "start", "end"), *segments])
    for video, features in simulated_features(dataset, durations):
        np.save(out / f"{video}.npy", features.astype(np.float16))
    published = {"name": "simulated", "layout": "single", "rows_per_second": 1 / ROW_SECONDS, "widths": [WIDTH, WIDTH]}
    (out / "manifest.yaml").write_text(yaml.safe_dump({"published_features": published}))


if __name__ == "__main__":
    write_simulated(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
