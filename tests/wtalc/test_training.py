import tracemalloc
from itertools import combinations

import numpy as np
import orjson
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from wtalc.batches import Sampler, TrainingVideo
from wtalc.decoding import Timeline
from wtalc.errors import InputError
from wtalc.evaluation import detection_ap
from wtalc.findings import CONFIDENT, findings
from wtalc.methods import METHODS
from wtalc.model import Model
from wtalc.model_card import METADATA_KEY, ModelCard
from wtalc.segments import Segments
from wtalc.settings import DecodeSettings, TrainSettings
from wtalc.training import CPU, weak_trainer

methods = pytest.mark.parametrize("method", METHODS)
UNTAGGED = 3  # an activity that shows in any video and is no class


def footage(rows, events, seed):
    """Noise, in which each (kind, first row, end row) raises a few channels of both streams."""
    features = np.random.default_rng(seed).uniform(0, 0.3, (rows, 2, 5, 4)).astype(np.float32)
    for kind, first, end in events:
        features[first:end, :, kind] += 1
    return features.reshape(rows, -1)


def training_set(first=8, end=16):
    return [
        TrainingVideo(footage(40, [(n % 3, first, end), *[(UNTAGGED, 30, 36)] * (n % 2)], n), [n % 3], 1.0)
        for n in range(18)
    ]


def trainer(videos, method, seed=0, steps=20, device=CPU, dtype=torch.float32, **options):
    settings = TrainSettings(
        method=method, steps=steps, hidden_width=32, learning_rate=0.003, plus_learning_rate=0.003, dropout=0.3
    )
    background = any(not video.classes for video in videos)
    card = ModelCard(
        classes=list("abc"), background=background, stream_widths=[20, 20], settings=settings, seed=seed, median_rows=40
    )
    made = weak_trainer(videos, card, device, dtype, **options)
    made.card = card
    return made


def fit(videos, method, **options):
    made = trainer(videos, method, **options)
    list(made.run())
    return Model(made.card, made.network).calibrated(videos)


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    return fit(training_set(), request.param, steps=250)


def confident(model, features):
    found = findings(model.predict(features), Timeline(1, 1, len(features)), model.card.calibration)
    return [each[:3] for each in found if each[3] >= CONFIDENT]


def test_it_finds_when_from_tags_alone(model):
    features = footage(60, [(0, 5, 15), (UNTAGGED, 20, 28), (2, 33, 42), (0, 50, 56)], 99)
    truth = [(0, 5, 15), (2, 33, 42), (0, 50, 56)]
    assert np.array(confident(model, features)) == pytest.approx(np.array(truth), abs=0.4)
    for decoder in ("paper", "multi"):
        ranked = model.rank(model.predict(features), Timeline(1, 1, 60), DecodeSettings(decoder=decoder))
        table = detection_ap(Segments.of(("v", *each) for each in ranked), Segments.of(("v", *each) for each in truth))
        assert np.mean(list(table.values())) == 100


def test_idle_and_untagged_footage_give_nothing(model):
    assert confident(model, footage(60, [], 99)) == []
    assert confident(model, footage(60, [(UNTAGGED, 10, 50)], 99)) == []


def test_a_brief_event_in_an_hour_is_found_in_little_memory(model):
    features = footage(5625, [(1, 4000, 4008)], 99)
    tracemalloc.start()
    ranked = model.rank(model.predict(features), Timeline(1, 1, 5625), DecodeSettings(decoder="multi"))
    assert np.array(confident(model, features)) == pytest.approx(np.array([(1, 4000, 4008)]), abs=0.4)
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()
    assert np.isfinite(ranked).all()


def test_an_activity_that_fills_its_video_is_one_detection():
    videos = [TrainingVideo(footage(40, [(n % 3, 0, 40)], n), [n % 3], 1.0) for n in range(18)]
    model = fit(videos, "wtalc_plus", steps=200)
    best = model.rank(model.predict(footage(50, [(1, 0, 50)], 99)), Timeline(1, 1, 50), DecodeSettings())[0]
    assert best[:3] == pytest.approx((1, 0, 50), abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_no_class_claims_idle_rows_that_are_alike_in_all_videos(seed):
    def still_camera(label, first):
        features = np.full((24, 40), 0.1, np.float32) + np.random.default_rng(first).random((24, 40), np.float32) / 200
        features[first : first + 8, 20:] += np.random.default_rng(label).normal(size=20).clip(0)
        return features

    videos = [TrainingVideo(still_camera(n % 3, 4 + n % 5), [n % 3], 1.0) for n in range(12)]
    model = fit(videos, "wtalc_plus", seed=seed, steps=150)
    found = np.array([confident(model, still_camera(label, 10)) for label in range(3)])
    assert found == pytest.approx(np.array([[(label, 10, 18)] for label in range(3)]), abs=0.5)


@methods
def test_background_videos_teach_that_nothing_happens(method):
    videos = [
        TrainingVideo(footage(30, [(n, 5, 15)] * (n < 3), seed), [n] * (n < 3), 1.0)
        for seed in range(4)
        for n in range(4)
    ]
    model = fit(videos, method, steps=200)
    assert model.predict(footage(30, [], 99)).probabilities.sum() < 0.5
    assert model.predict(footage(30, [(1, 9, 20)], 99)).probabilities[1] > 0.7


@methods
@pytest.mark.parametrize("lengths", [(1, 1, 1), (1, 2, 700), (3, 1, 9, 1)])
def test_awkward_sets_train_without_nan(method, lengths):
    videos = [TrainingVideo(0 * footage(rows, [], 0), [n % 3], 1.0) for n, rows in enumerate(lengths)]
    model = fit(videos, method, steps=5)
    prediction, timeline = model.predict(footage(1, [], 0)), Timeline(1, 1, 0.2)
    assert np.isfinite(prediction.activations).all()
    assert np.isfinite(
        model.rank(prediction, timeline, DecodeSettings()) + findings(prediction, timeline, model.card.calibration)
    ).all()


@methods
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_seed_repeats_and_a_resumed_run_equals_an_unbroken_one(tmp_path, method, dtype):
    def weights(made):
        list(made.run())
        return safetensors.torch.save(made.network.state_dict())

    videos = training_set()
    broken = trainer(videos, method, dtype=dtype)
    next(point for point in broken.run() if point["step"] == 11)
    (tmp_path / "checkpoint").write_bytes(broken.checkpoint())
    resumed = trainer(videos, method, dtype=dtype, cache_bytes=0)
    resumed.resume(tmp_path / "checkpoint")
    assert (
        weights(resumed)
        == weights(trainer(videos, method, dtype=dtype))
        != weights(trainer(videos, method, 1, dtype=dtype))
    )
    assert len(resumed.curves) == 20


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.integers(0, 99))
def test_a_batch_has_distinct_videos_and_three_pairs_if_it_can(labels, seed):
    videos = [TrainingVideo(np.arange(900, dtype=np.float32)[:, None], [label], 0.64) for label in labels]
    sampler = Sampler(videos, 5, TrainSettings(), CPU, torch.float32, 0)
    chosen = sampler.choose(np.random.default_rng(seed))

    def pairs(some):
        return sum(labels[a] == labels[b] for a, b in combinations(some, 2))

    assert len(set(chosen)) == len(chosen) == min(10, len(labels))
    assert pairs(chosen) >= min(3, pairs(range(len(labels))))
    crops = sampler.batch(np.random.default_rng(seed)).features.view(len(chosen), 500)  # 320 s
    assert (crops.diff() == 1).all()


def test_default_steps_follow_the_sets_size():
    assert [TrainSettings().steps_for(n) for n in (60, 1000, 10**5)] == [2000, 5000, 50_000]
    assert [TrainSettings(method="wtalc_plus").steps_for(n) for n in (60, 1000, 10**5)] == [1000, 1500, 20_000]


def test_a_model_file_round_trips(tmp_path, model):
    (tmp_path / "m").write_bytes(Model(model.card, model.network, {"extra": b"\0\1"}).to_bytes())
    loaded, features = Model.load(tmp_path / "m"), footage(9, [], 0)
    assert (loaded.card, loaded.attachments) == (model.card, {"extra": b"\0\1"})
    assert np.array_equal(loaded.predict(features).activations, model.predict(features).activations)
    with pytest.raises(InputError, match=r"shape \[rows, 40\], not \[9, 39\]"):
        loaded.predict(features[:, 1:])


def test_files_that_are_no_models(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "newer", {METADATA_KEY: orjson.dumps({"version": 2}).decode()})
    (tmp_path / "text").write_text("hello")
    for name, cause in (("newer", "needs a newer wtalc"), ("text", "not a model"), ("absent", "does not exist")):
        with pytest.raises(InputError, match=cause):
            Model.load(tmp_path / name)


@methods
def test_on_a_gpu_no_step_waits_for_the_host(gpu, method):
    made = trainer(training_set(), method, device=gpu, dtype=torch.bfloat16)
    made.take_step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [made.take_step()["total"] for _ in range(19)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()
