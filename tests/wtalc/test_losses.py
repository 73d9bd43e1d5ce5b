"""Each loss against a slow, literal reading of its equations, in value and in gradient."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.training import Padded
from wtalc import losses
from wtalc.batches import Batch
from wtalc.layers import dropout
from wtalc.methods.paper import Wtalc
from wtalc.model_card import ModelCard
from wtalc.settings import TrainSettings

CLASSES = 3
videos = st.lists(st.tuples(st.integers(1, 26), st.sets(st.integers(0, CLASSES - 1))), min_size=1, max_size=6)


def make(drawn):
    generator, lengths = torch.Generator().manual_seed(len(drawn)), [length for length, _ in drawn]
    features, activations = (
        torch.randn(sum(lengths), n, generator=generator, dtype=torch.float64).requires_grad_() for n in (5, CLASSES)
    )
    return (
        features,
        activations,
        Batch(features, lengths, np.array([[c in tags for c in range(CLASSES)] for _, tags in drawn])),
    )


def assert_same(ours, literal, inputs):
    assert ours.item() == pytest.approx(literal.item(), rel=1e-6)
    if literal.requires_grad:
        for one, other in zip(*(torch.autograd.grad(loss, inputs) for loss in (ours, literal)), strict=True):
            assert torch.allclose(one, other, atol=1e-7)


@given(videos)
def test_mil_loss_equations_3_to_5(drawn):
    _, activations, batch = make(drawn)
    background, total = any(not tags for _, tags in drawn), 0
    for (length, tags), rows in zip(drawn, activations.split([n for n, _ in drawn]), strict=True):
        k = max(1, math.floor(length / 8))
        scores = [sum(sorted(rows[:, c], reverse=True)[:k]) / k for c in range(CLASSES)]
        norm = sum(score.exp() for score in scores) + background
        total = total + (sum(-(scores[c].exp() / norm).log() / len(tags) for c in tags) if tags else norm.log())
    assert_same(
        losses.mil_loss(losses.video_scores(activations, batch, 8), batch.tags, background),
        total / len(drawn),
        [activations],
    )


@given(videos)
def test_casl_loss_equations_6_to_10(drawn):
    features, activations, batch = make(drawn)
    xs, curves = (tensor.split([n for n, _ in drawn]) for tensor in (features, activations))

    def high_low(video, c):
        weights = curves[video][:, c].exp() / curves[video][:, c].exp().sum()
        return sum(w * x for w, x in zip(weights, xs[video], strict=True)), sum(
            (1 - w) * x for w, x in zip(weights, xs[video], strict=True)
        ) / (len(weights) - 1)

    def d(a, b):
        return 1 - a @ b / ((a @ a).sqrt() * (b @ b).sqrt())

    by_class = []
    for c in range(CLASSES):
        terms = []
        for m, n in combinations([i for i, (length, tags) in enumerate(drawn) if c in tags and length > 1], 2):
            (hm, lm), (hn, ln) = high_low(m, c), high_low(n, c)
            terms.append(((d(hm, hn) - d(hm, ln) + 0.5).clamp(min=0) + (d(hm, hn) - d(lm, hn) + 0.5).clamp(min=0)) / 2)
        by_class += [sum(terms) / len(terms)] if terms else []
    literal = sum(by_class) / len(by_class) if by_class else torch.tensor(0.0)
    assert_same(losses.casl_loss(features, activations, batch, 0.5), literal, [features, activations])


def network(kind=Wtalc, **settings):
    torch.manual_seed(0)
    settings = TrainSettings(hidden_width=7, dropout=0, **settings)
    return kind(ModelCard(classes=list("abc"), background=False, stream_widths=[3, 2], settings=settings, seed=0))


def test_equation_11_weighs_the_losses_and_the_weights():
    _, _, batch = make([(9, {0}), (20, {0, 1}), (3, {2})])
    batch.features = batch.features.detach().float()
    ours, literal = (network(mil_weight=0.3, weight_penalty=0.05) for _ in range(2))
    optimizers = ours.optimizer(), torch.optim.Adam(literal.parameters())
    for _ in range(20):
        parts = literal.loss(batch, 0)
        penalty = 0.05 * sum(weight.square().sum() for weight in literal.parameters())
        for optimizer, loss in zip(
            optimizers, (ours.loss(batch, 0)["total"], 0.3 * parts["mil"] + 0.7 * parts["casl"] + penalty), strict=True
        ):
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    assert torch.allclose(ours.hidden.weight, literal.hidden.weight, atol=1e-5)


def test_the_benchmarks_padded_baseline_has_the_same_loss():
    _, _, batch = make([(9, {0}), (20, {0, 1}), (3, {1}), (17, {0})])
    batch.features = batch.features.detach().float()
    assert network(Padded).loss(batch, 0)["total"].item() == pytest.approx(
        network().loss(batch, 0)["total"].item(), rel=1e-5
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(301, 999), 0.7, training=True)
    assert ((dropped == 0).float().mean(), dropped.mean()) == pytest.approx((0.7, 1), abs=0.01)
    assert dropout(torch.ones(5), 0.7, training=False).tolist() == [1] * 5


def test_high_and_low_are_means_of_the_videos_own_rows():
    features, is_own = torch.tensor([[3.0], [6.0], [12.0], [99.0]]), torch.tensor([[True, True, True, False]])
    high, low = losses.high_and_low(features, torch.tensor([[1.0, 0, 0, 0]]), is_own)
    assert (high.item(), low.item()) == (3, 9)
