"""I3D as we run it, beside the same network in eager float32, and beside what the CPU can do."""

from functools import partial
from itertools import islice

import numpy as np
import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import Inputs, Rows, seconds
from extractors import read_frames
from extractors.accelerate import accelerate
from extractors.backbones.i3d import I3D
from extractors.hardware import HardwareSettings, available_cores
from extractors.networks import build_network, network_input, views
from extractors.recipe import WeightsSettings
from pipeline.extract import video_files

CHUNKS, ROUNDS = 12, 2


def matmul_rate(dtype: torch.dtype) -> float:
    """Through oneDNN, which also runs our convolutions."""
    square = torch.randn(2048, 2048).to(dtype).to_mkldnn()
    return 2 * 2048**3 / min(seconds(lambda: functional.linear(square, square)) for _ in range(40))


@torch.inference_mode()
def measure(inputs: Inputs) -> Rows:
    path, (cpu, fastest) = (
        WeightsSettings(**inputs.weights).weights_file("i3d", "rgb"),
        HardwareSettings(device="cpu").torch_target(),
    )
    clips = [
        np.stack(list(islice(read_frames(video), 100))[-16:]) for video in video_files([inputs["footage"]])[:CHUNKS]
    ]
    chunks = [
        network_input(views(torch.from_numpy(clip), "centre", 224)[0][None], I3D.streams["rgb"]) for clip in clips
    ]
    stock = build_network("i3d", "rgb", path)
    with FlopCounterMode(display=False) as counter:
        truth = torch.cat([stock(chunk.contiguous()) for chunk in chunks])
    operations = counter.get_total_flops() / len(chunks)
    ways = {"eager, float32": (stock, torch.float32)}
    for dtype in dict.fromkeys([torch.float32, fastest]):
        ways[f"ours, {str(dtype).removeprefix('torch.')}"] = (
            accelerate(build_network("i3d", "rgb", path), cpu, dtype),
            dtype,
        )
    calls = [
        [partial(network, chunk.contiguous() if network is stock else chunk.to(dtype)) for chunk in chunks]
        for network, dtype in ways.values()
    ]
    cosines = [torch.cosine_similarity(torch.cat([call() for call in own]), truth).min() for own in calls]
    yield [f"I3D, {operations / 1e9:.1f} GFLOP", "Cores", "ms", "Speed", "Lowest cosine", "GFLOP/s", "Of a matmul's"]
    for cores in sorted({1, available_cores()}):  # extraction gives each chunk one core
        torch.set_num_threads(cores)
        # In turns, so that a busy spell on the machine slows all alike.
        times = np.median([[seconds(call) for call in turn] for turn in [*zip(*calls, strict=True)] * ROUNDS], axis=0)
        for (name, (_, dtype)), cosine, taken in zip(ways.items(), cosines, times, strict=True):
            rate, speed = operations / taken, f"{times[0] / taken:.1f}x"
            share = f"{rate / matmul_rate(dtype):.0%}"
            yield [name, str(cores), f"{1000 * taken:.0f}", speed, f"{cosine:.5f}", f"{rate / 1e9:.0f}", share]
