"""Backbones, their checkpoints, and the rewriting that makes them fast."""

import http.server
import io
import pickle
import struct
import threading

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from torch import nn

from benchmarks.backbones import untrained_checkpoint
from extractors.accelerate import accelerate
from extractors.backbones import find_backbone
from extractors.backbones.kinetics import KINETICS
from extractors.batching import Batcher
from extractors.checkpoints import read_checkpoint
from extractors.errors import ExtractionError
from extractors.hardware import HardwareSettings
from extractors.networks import build_network, network_input, views
from extractors.old_checkpoints import DTYPES, MAGIC
from extractors.pooling import RectifiedMaxPool
from extractors.recipe import WeightsSettings
from extractors.sanity import kinetics_classes
from extractors.weights import WebFile, fetch, weights_id

CPU = torch.device("cpu")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


@pytest.fixture(scope="module")
def cricket(shared):
    with Image.open(shared / "kinetics" / "cricket_rgb.gif") as gif:
        return np.stack([np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)])


def test_the_cricket_clips_logit(shared, cricket, i3d_weights):
    path, names = i3d_weights["weights_rgb"], (shared / "kinetics" / "label_map.txt").read_text().splitlines()
    clip, state = (
        network_input(torch.from_numpy(cricket)[None], find_backbone("i3d").streams["rgb"]),
        read_checkpoint(path),
    )
    pooled = nn.functional.avg_pool3d(build_network("i3d", "rgb", path).feature_map(clip), (2, 7, 7), 1)
    logits = (
        nn.functional.conv3d(pooled, state["logits.conv3d.weight"], state["logits.conv3d.bias"]).mean(dim=2).ravel()
    )
    assert names[logits.argmax()] == "playing cricket"
    assert (logits.max(), logits.norm()) == pytest.approx((17.64, 83.24), abs=0.01)


def test_inspection_names_the_kinetics_class(cricket, i3d_weights):
    from extractors.recipe import FeatureSettings

    seen = kinetics_classes(cricket[:24], FeatureSettings(**i3d_weights))
    assert next(iter(seen["rgb"])) == "playing cricket"
    assert len(seen["flow"]) == 5


@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("stream", ["rgb", "flow"])
@torch.inference_mode()
def test_fast_i3d_equals_eager_i3d(cricket, i3d_weights, stream, precision):
    device, dtype = HardwareSettings(precision=precision).torch_target()
    clips = torch.from_numpy(cricket[None, :16, :, :, : 3 if stream == "rgb" else 2])
    clips, path = network_input(clips, find_backbone("i3d").streams[stream]), i3d_weights[f"weights_{stream}"]
    expected = build_network("i3d", stream, path)(clips)
    found = accelerate(build_network("i3d", stream, path), device, dtype)(clips.to(device, dtype)).cpu()
    assert found.shape == (1, 1024)
    assert torch.cosine_similarity(found, expected) >= (0.99999 if dtype == torch.float32 else 0.999)


@pytest.mark.parametrize("name", KINETICS)
@torch.inference_mode()
def test_kinetics_features_are_what_pytorchvideos_classifier_sees(tmp_path, name):
    from extractors.backbones.pytorchvideo_models import hub

    path, spec = untrained_checkpoint(name, tmp_path / "w.pyth"), KINETICS[name].streams["rgb"]
    whole, seen = getattr(hub, name)().eval(), []
    whole.load_state_dict(torch.load(path)["model_state"])
    for owner in whole.blocks[-2:].modules():  # their poolings are sized for 224 pixels
        for child_name, child in owner.named_children():
            if isinstance(child, nn.AvgPool3d):
                owner.add_module(child_name, nn.AdaptiveAvgPool3d(1))
    whole.blocks[-1].proj.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].flatten(1)))
    clip = torch.randn(1, 3, len(spec.frames), 64, 64)
    whole([clip[:, :, torch.linspace(0, 31, 8).long()], clip] if name == "slowfast_r50" else clip)
    ours = accelerate(build_network(name, "rgb", path), CPU, torch.float32)
    assert isinstance(ours, torch.fx.GraphModule)
    assert torch.allclose(ours(clip), seen[0], rtol=1e-3, atol=1e-3 * float(seen[0].abs().max()))
    module = __import__(getattr(hub, name).__module__, fromlist=["checkpoint_paths"])
    assert spec.weights.url == module.checkpoint_paths[name]


@pytest.mark.parametrize(
    ("features", "model"),
    [("i3d_r50_imagenet", "resnet50"), ("timm/resnet18.a1_in1k", "resnet18"), ("untrimmednet", "resnet18")],
)
@torch.inference_mode()
def test_a_still_clip_gives_about_what_timm_gives_for_its_picture(features, model):
    import timm

    spec, picture = (
        find_backbone(features).streams["rgb"],
        torch.randint(256, (8, 8, 3), dtype=torch.uint8).repeat_interleave(12, 0).repeat_interleave(12, 1),
    )
    image = (picture / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    expected = timm.create_model(f"{model}.a1_in1k", pretrained=True, num_classes=0).eval()(
        image.permute(2, 0, 1)[None]
    )
    network = build_network(features, "rgb", WeightsSettings().weights_file(features, "rgb"))
    # An inflated network pads in time with zeros, so only a long clip comes near.
    clip = picture.expand(1, 200 if features.startswith("i3d") else len(spec.frames), -1, -1, -1)
    found = accelerate(network, CPU, torch.float32)(network_input(clip, spec))
    assert torch.cosine_similarity(found, expected) > (0.97 if features.startswith("i3d") else 0.9999)


@torch.inference_mode()
def test_untrimmednet_stacks_five_fields_for_each_of_four_steps():
    network = build_network("untrimmednet", "flow", WeightsSettings().weights_file("untrimmednet", "flow"))
    fields = torch.randn(8, 2, 64, 64)
    steps = torch.stack([fields[step : step + 5].flatten(0, 1) for step in range(4)])
    assert torch.allclose(network(fields.transpose(0, 1)[None])[0], network.image_model(steps).mean(dim=0), atol=1e-4)


@given(
    st.tuples(*[st.integers(1, 3)] * 3),
    st.tuples(*[st.integers(1, 2)] * 3),
    st.booleans(),
    st.booleans(),
    st.integers(3, 8),
)
def test_our_max_pool_equals_torchs(kernel, stride, padded, ceil_mode, size):
    pool = nn.MaxPool3d(kernel, stride, [side // 2 * padded for side in kernel], ceil_mode=ceil_mode)
    x = torch.randn(2, 5, size, size + 1, size + 2, generator=torch.Generator().manual_seed(size)).relu()
    assert torch.equal(RectifiedMaxPool(pool)(x), pool(x))


def test_crops():
    clip = torch.arange(40 * 70 * 2).reshape(1, 40, 70, 2).to(torch.uint8)
    assert torch.equal(views(clip, "centre", 32)[0], clip[:, 4:36, 19:51])
    assert views(clip, "whole", 32)[0].shape == (1, 32, 64, 2)
    ten = views(clip, "ten", 32)
    assert torch.equal(ten[4], clip[:, 8:, 38:])
    assert torch.equal(ten[5].flip(2), torch.stack([255 - ten[0][..., 0], ten[0][..., 1]], dim=-1))


def test_running_out_of_memory_shrinks_the_batch_and_loses_nothing():
    def compute(batch, most):
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return torch.tensor(batch) * 2

    batcher = Batcher(CPU, 1, cpu_size=16)
    assert batcher.map(lambda batch: compute(batch, 3), list(range(21))) == list(range(0, 42, 2))
    with pytest.raises(ExtractionError, match="out of memory"):
        batcher.map(lambda batch: compute(batch, 0), [1])


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_gpu_that_is_not_there():
    with pytest.raises(ExtractionError, match="no usable CUDA GPU"):
        HardwareSettings(device="cuda").torch_target()


VARIANTS = {
    "module prefix": lambda state, path: torch.save({f"module.{k}": v for k, v in state.items()}, path),
    "state_dict key": lambda state, path: torch.save({"epoch": 3, "state_dict": state}, path),
    "other classes": lambda state, path: torch.save(state | {"logits.conv3d.bias": torch.zeros(157)}, path),
    "safetensors": lambda state, path: safetensors.torch.save_file({k: v.contiguous() for k, v in state.items()}, path),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_checkpoints_as_they_circulate(tmp_path, i3d_weights, variant):
    state = read_checkpoint(i3d_weights["weights_rgb"])
    VARIANTS[variant](state, tmp_path / "w.pt")
    loaded = build_network("i3d", "rgb", tmp_path / "w.pt").state_dict()
    assert all(torch.equal(value, state[name]) for name, value in loaded.items() if value.ndim)


def test_wrong_checkpoints_are_named(tmp_path, i3d_weights):
    with pytest.raises(ExtractionError, match=r"flow_from_rgb.pt: not the rgb weights.*swapped"):
        build_network("i3d", "rgb", i3d_weights["weights_flow"])
    state = read_checkpoint(i3d_weights["weights_rgb"])
    del state["Mixed_4c.b0.bn.running_var"]
    torch.save(state, tmp_path / "w.pt")
    with pytest.raises(ExtractionError, match=r"no tensor Mixed_4c\.b0\.bn\.running_var"):
        build_network("i3d", "rgb", tmp_path / "w.pt")


def saved_bytes(content, old):
    torch.save(content, file := io.BytesIO(), _use_new_zipfile_serialization=not old)
    return file.getvalue()


@given(st.sampled_from(list(DTYPES.values())), st.integers(0, 4), st.integers(1, 3), st.floats(0, 1, exclude_max=True))
def test_torchs_old_container_is_read_whole_or_refused(tmp_path, dtype, start, step, share_kept):
    whole = torch.arange(20).reshape(4, 5).to(dtype)
    state = nn.BatchNorm1d(3).state_dict(keep_vars=True) | {"whole": whole, "part": whole[start:, 1::step].T}
    content = saved_bytes({"epoch": 3, "state_dict": state}, old=True)
    (tmp_path / "w.pt").write_bytes(content)
    torch.testing.assert_close(read_checkpoint(tmp_path / "w.pt"), dict(state), rtol=0, atol=0)
    (tmp_path / "w.pt").write_bytes(content[: int(share_kept * len(content))])
    with pytest.raises(ExtractionError, match="not a whole PyTorch or safetensors file"):
        read_checkpoint(tmp_path / "w.pt")


def test_a_checkpoint_saved_from_a_gpu_by_torch_0_3(tmp_path):
    """Then a tensor had four parts, and its storage could be a part of another."""
    storage = b"(U\x07storagectorch.cuda\nFloatStorage\nU\x017U\x06cuda:0K\x04(U\x018K\x01K\x03ttQ"
    tensor = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\x01(K\x02t(K\x01ttR"
    content = b"\x80\x02ccollections\nOrderedDict\n](](U\x01w" + tensor + b"ee\x85R."
    header = b"".join(pickle.dumps(part, 2) for part in (MAGIC, 1001, {}))
    (tmp_path / "w.pt").write_bytes(header + content + pickle.dumps(["7"], 2) + struct.pack("<q4f", 4, 10, 11, 12, 13))
    assert read_checkpoint(tmp_path / "w.pt")["w"].tolist() == [12, 13]


def test_a_pickle_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    saved = [saved_bytes({"w": Touch()}, old) for old in (False, True)]
    for content in (*saved, pickle.dumps(Touch(), 2), b"<html>", b""):
        (tmp_path / "w.pt").write_bytes(content)
        with pytest.raises(ExtractionError, match="not a whole PyTorch or safetensors file"):
            read_checkpoint(tmp_path / "w.pt")
    assert not (tmp_path / "ran").exists()


def test_a_download_is_verified_and_made_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "w").write_bytes(content := bytes(range(256)) * 9000)
    replies = [(200, content[:5000]), (200, content[::-1]), (404, b""), (200, content)]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        file = WebFile(f"http://127.0.0.1:{server.server_port}/w.pt", weights_id(tmp_path / "w"))
        for cause in ("IncompleteRead", "checksum", "404"):
            with pytest.raises(ExtractionError, match=f"(?s){cause}.*{file.url}.*weights_rgb=FILE"):
                fetch(file, "rgb")
            assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
        assert fetch(file, "rgb").read_bytes() == content
        server.shutdown()
    assert fetch(file, "rgb").read_bytes() == content


def test_the_weights_id_is_gits(tmp_path):
    (tmp_path / "w").write_bytes(b"hello\n")
    assert weights_id(tmp_path / "w") == "ce013625030ba8dba906f756967f9e9ca394464a"
