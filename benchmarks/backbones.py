"""Each backbone's network as we run it, beside its stock eager float32 form, and its whole extraction."""

from functools import partial
from pathlib import Path

import torch

from benchmarks.footage import joined_video
from benchmarks.measure import WTALC, Inputs, Rows, cost, seconds
from extractors.accelerate import accelerate
from extractors.backbones import BACKBONES, find_backbone
from extractors.backbones.kinetics import KINETICS
from extractors.hardware import HardwareSettings
from extractors.networks import build_network, network_input
from extractors.recipe import WeightsSettings
from extractors.video import FPS

SECONDS = 40
TIMM = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k")


def untrained_checkpoint(name: str, path: Path) -> Path:
    """A file laid out as pytorchvideo's published one is. Speed does not depend on the values."""
    from extractors.backbones.pytorchvideo_models import hub

    torch.manual_seed(0)
    state = getattr(hub, name)().state_dict()
    for key, value in state.items():
        if key.endswith("norm_c.weight"):  # starts at zero, which would hide each block's inside
            value.fill_(0.2)
    torch.save({"epoch": 0, "model_state": state}, path)
    return path


def measure(inputs: Inputs) -> Rows:
    video, (cpu, dtype) = (
        joined_video(inputs["footage"], inputs.work / "v.mp4", SECONDS),
        HardwareSettings(device="cpu").torch_target(),
    )
    yield ["Backbone", "Width", "Eager ms a row", "Ours", "Speed", "Cosine", "Frames a second", "Time and peak memory"]
    for name in [*BACKBONES, *TIMM]:
        given = {"weights_rgb": untrained_checkpoint(name, inputs.work / "w.pyth")} if name in KINETICS else {}
        given |= inputs.weights if name == "i3d" else {}
        backbone, stock_time, our_time, widths, cosines = find_backbone(name), 0.0, 0.0, [], []
        for stream, spec in backbone.streams.items():
            build = partial(build_network, name, stream, WeightsSettings(**given).weights_file(name, stream))
            shape = 1, len(spec.frames), backbone.crop_size, backbone.crop_size, 3 if stream == "rgb" else 2
            clip = network_input(torch.randint(120, 137, shape, dtype=torch.uint8), spec)
            with torch.inference_mode():
                stock, ours = (
                    partial(build(), clip.contiguous()),
                    partial(accelerate(build(), cpu, dtype), clip.to(dtype)),
                )
                stock_time, our_time = (
                    stock_time + seconds(stock, 3, warm_up=True),
                    our_time + seconds(ours, 5, warm_up=True),
                )
                widths.append(str(ours().shape[1]))
                cosines.append(float(torch.cosine_similarity(stock(), ours())))
        flags = [f"--{key.replace('_', '-')}={path}" for key, path in given.items()]
        spent = cost([*WTALC, "extract", video, "--out", inputs.work / "store", "--features", name, *flags])
        times = f"{1000 * stock_time:.0f}", f"{1000 * our_time:.0f}", f"{stock_time / our_time:.1f}x"
        yield [
            name,
            " + ".join(widths),
            *times,
            f"{min(cosines):.4f}",
            f"{SECONDS * FPS / spent.seconds:.0f}",
            str(spent),
        ]
