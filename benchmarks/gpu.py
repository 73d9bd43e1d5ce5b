"""Flow, I3D and `wtalc extract` on a GPU, beside the same work on this machine's CPUs."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.flow import distance
from benchmarks.footage import joined_video, repeated_video
from benchmarks.measure import WTALC, Inputs, MissingInputError, Rows, cost, seconds
from extractors import read_frames, tvl1
from extractors.accelerate import accelerate
from extractors.backbones.i3d import I3D
from extractors.batching import Batcher
from extractors.flow import PRESETS, FlowPreset
from extractors.flow.fields import GPU_STREAMS
from extractors.hardware import HardwareSettings
from extractors.networks import build_network, network_input, views
from extractors.recipe import WeightsSettings
from extractors.video import FPS

PAIRS, CHUNKS, MINUTE = 256, 16, 60


def flow_rows(video: Path, device: torch.device) -> Rows:
    from extractors.flow import cuda

    frames = islice(read_frames(video), GPU_STREAMS * PAIRS + 1)
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    images, sample = torch.from_numpy(grey).to(device), np.arange(0, len(grey) - 1, 16)
    spans = [images[first : first + PAIRS + 1] for first in range(0, len(grey) - 1, PAIRS)] * 3
    batcher = Batcher(device, 1, 1, GPU_STREAMS)
    for name, preset in PRESETS.items():

        def solve(span: torch.Tensor, preset: FlowPreset = preset) -> object:
            return batcher.map(lambda batch: cuda.solve(span, np.array(batch), preset), range(PAIRS))

        with ThreadPoolExecutor(GPU_STREAMS) as pool:
            taken = seconds(lambda: list(pool.map(solve, spans)), 3, warm_up=True) / (len(spans) * PAIRS)
        flows = cuda.solve(images, sample, preset).movedim(1, -1).cpu().numpy()
        on_cpu = [partial(tvl1, grey[start : start + 2], name) for start in sample]
        apart = np.median([distance(flow, call()[0]) for flow, call in zip(flows, on_cpu, strict=True)])
        speed = np.mean(list(map(seconds, on_cpu))) / taken
        yield [f"TV-L1, `{name}`", f"{1000 * taken:.3f} ms a pair", f"{speed:.0f}x one core", f"median {apart:.4f} px"]


@torch.inference_mode()
def network_rows(video: Path, weights: Path, device: torch.device, dtype: torch.dtype) -> Rows:
    frames = torch.from_numpy(np.stack(list(islice(read_frames(video), 16 * CHUNKS))))
    chunks = network_input(
        torch.stack([views(clip, "centre", 224)[0] for clip in frames.split(16)]), I3D.streams["rgb"]
    )
    stock, ours = build_network("i3d", "rgb", weights), accelerate(build_network("i3d", "rgb", weights), device, dtype)
    truth, eager = stock(chunks), 0.0
    for name, network, batch in (
        ("I3D, eager, float32", stock.to(device), chunks.contiguous().to(device)),
        ("I3D, ours", ours, chunks.to(device, dtype)),
    ):
        taken = seconds(lambda: network(batch).cpu(), 9, warm_up=True) / CHUNKS  # noqa: B023
        eager, cosine = eager or taken, torch.cosine_similarity(network(batch).cpu(), truth).min()
        yield [name, f"{1000 * taken:.2f} ms a chunk", f"{eager / taken:.1f}x", f"cosine {cosine:.5f}"]


def measure(inputs: Inputs) -> Rows:
    device, dtype = HardwareSettings().torch_target()
    if device.type != "cuda":
        raise MissingInputError("it needs a GPU")
    minute = joined_video(inputs["footage"], inputs.work / "minute.mp4", MINUTE)

    def extract(name: str, videos: int, minutes: int, *options: str) -> list[str]:
        folder = inputs.work / str(time.time_ns())
        folder.mkdir()
        paths = [repeated_video(minute, folder / f"{number}.mp4", minutes) for number in range(videos)]
        spent = cost([*WTALC, "extract", *paths, "--out", folder / "store", *inputs.weight_flags, *options])
        return [name, f"{videos * minutes * MINUTE * FPS / spent.seconds:.0f} frames a second", str(spent), ""]

    yield ["", "Rate", "Speed, or time and peak memory", "From the CPU's result"]
    yield from flow_rows(minute, device)
    yield from network_rows(minute, WeightsSettings(**inputs.weights).weights_file("i3d", "rgb"), device, dtype)
    torch.cuda.empty_cache()
    yield extract("File to shard, 1 minute", 1, 1)
    yield extract("One video of 30 minutes", 1, 30)
    yield extract("30 videos of 4 minutes", 30, 4)
    yield extract("2 videos of 1 minute, `device=cpu`", 2, 1, "--device=cpu")
