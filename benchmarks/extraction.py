"""From a video file to a shard with `wtalc extract`, beside the usual recipe on the same cores."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.flow import opencv_flow
from benchmarks.footage import joined_video
from benchmarks.measure import WTALC, Inputs, Rows, cost, seconds
from extractors import read_frames
from extractors.hardware import available_cores
from extractors.networks import build_network
from extractors.recipe import STREAMS, WeightsSettings
from extractors.video import FPS

SECONDS, USUAL_CHUNKS = 120, 8


@torch.inference_mode()
def usual_fps(video: Path, weights: WeightsSettings) -> float:
    """OpenCV's TV-L1, with a pair on each core, then eager float32 I3D; on chunks spread over the video.

    It is charged nothing for starting or for decoding.
    """
    networks = {stream: build_network("i3d", stream, weights.weights_file("i3d", stream)) for stream in STREAMS}
    frames, step = read_frames(video), SECONDS * FPS // USUAL_CHUNKS
    chunks = [np.stack(list(islice(frames, step))[-17:]) for _ in range(USUAL_CHUNKS)]
    cv2.setNumThreads(1)
    began = time.perf_counter()
    with ThreadPoolExecutor(available_cores()) as pool:
        for chunk in chunks:
            grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in chunk])
            flow = np.stack(list(pool.map(opencv_flow, [grey[n : n + 2] for n in range(16)])))
            for stream, clip in (("rgb", chunk[:16] / 127.5 - 1), ("flow", flow.clip(-20, 20) / 20)):
                networks[stream](torch.from_numpy(clip[None, :, 16:240, 58:282]).float().movedim(-1, 1).contiguous())
    return 16 * len(chunks) / (time.perf_counter() - began)


def measure(inputs: Inputs) -> Rows:
    def extract(video: Path, length: float, *options: str) -> list[str]:
        spent = cost(
            [*WTALC, "extract", video, "--out", inputs.work / str(time.time_ns()), *inputs.weight_flags, *options]
        )
        return [f"{length * FPS / spent.seconds:.1f}", f"{length * FPS / spent.seconds / usual:.1f}x", str(spent)]

    def video(length: float, size: tuple[int, int] = (340, 256)) -> Path:
        return joined_video(inputs["footage"], inputs.work / f"{length}-{size[0]}.mp4", length, size)

    middle, one_chunk = video(SECONDS), video(0.68)
    usual = usual_fps(middle, WeightsSettings(**inputs.weights))
    yield ["File to shard, start-up included", "Frames a second", "Speed", "Time and peak memory"]
    yield ["The usual recipe", f"{usual:.2f}", "1x", ""]
    extract(one_chunk, 0.68)  # warms the caches
    yield ["One chunk", "", "", extract(one_chunk, 0.68)[2]]
    yield ["10 seconds", *extract(video(10), 10)]
    yield ["2 minutes", *extract(middle, SECONDS)]
    yield ["10 minutes", *extract(video(600), 600)]
    yield ["2 minutes, `precision=float32`", *extract(middle, SECONDS, "--precision=float32")]
    yield ["2 minutes, `flow_preset=fast`", *extract(middle, SECONDS, "--flow-preset=fast")]
    yield ["1 minute of 1080p", *extract(video(60, (1920, 1080)), 60)]
    yield ["`wtalc --help`", "", "", f"{seconds(lambda: cost([sys.executable, *WTALC, '--help']), 5):.2f} s"]
