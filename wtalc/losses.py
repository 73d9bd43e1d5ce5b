"""Equations 3 to 11 of the paper, on a batch's packed rows. Equations 1 and 2 are in `methods/paper.py`."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wtalc.batches import Batch


def pool_sizes(lengths: Tensor, ratio: int) -> Tensor:
    """Equation 3: how many rows make a video's score."""
    return (lengths // ratio).clamp(min=1)


def video_scores(activations: Tensor, batch: Batch, ratio: int) -> Tensor:
    """Equation 4: [row, class] -> [video, class], the mean of each class's k highest activations."""
    sizes, largest = pool_sizes(batch.lengths, ratio)[:, None], max(int(batch.host_lengths.max()) // ratio, 1)
    highest = batch.by_video(activations, -torch.inf).topk(largest, dim=1).values
    counted = torch.arange(largest, device=sizes.device) < sizes
    return highest.where(counted[..., None], 0).sum(dim=1) / sizes


def log_probabilities(scores: Tensor, background: bool) -> Tensor:
    """The softmax after equation 4. With `background` it has one more entry, whose score is fixed at 0.

    That entry is the target of a video without activities, which pushes its scores below the class threshold.
    """
    return (functional.pad(scores, (0, 1)) if background else scores).log_softmax(dim=-1)


def mil_loss(scores: Tensor, tags: Tensor, background: bool) -> Tensor:
    """Equation 5: cross-entropy between the tags, normalised to sum to 1, and the softmax of the scores."""
    if background:
        tags = torch.cat([tags, 1 - tags.amax(dim=1, keepdim=True)], dim=1)
    return -(tags / tags.sum(dim=1, keepdim=True) * log_probabilities(scores, background)).sum(dim=1).mean()


def attention(activations: Tensor, is_own: Tensor) -> Tensor:
    """Equation 6: [tag, row], a softmax over the rows of the tag's own video."""
    return activations.masked_fill(~is_own, -torch.inf).softmax(dim=1)


def high_and_low(features: Tensor, weights: Tensor, is_own: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 7: [tag, width] each, the features of the attended rows and of the others."""
    others = (1 - weights) * is_own / (is_own.sum(dim=1, keepdim=True) - 1)
    high, low = (torch.cat([weights, others]).to(features.dtype) @ features).to(weights.dtype).chunk(2)
    return high, low


def cosine_distance(first: Tensor, second: Tensor) -> Tensor:
    """Equation 8."""
    return 1 - functional.cosine_similarity(first, second, dim=-1)


def pair_loss(high_m: Tensor, low_m: Tensor, high_n: Tensor, low_n: Tensor, margin: float) -> Tensor:
    """Equation 9: the two videos' attended parts should be nearer to each other than to the other's rest."""
    near = cosine_distance(high_m, high_n) + margin
    return ((near - cosine_distance(high_m, low_n)).relu() + (near - cosine_distance(low_m, high_n)).relu()) / 2


def casl_loss(features: Tensor, activations: Tensor, batch: Batch, margin: float) -> Tensor:
    """Equation 10: the mean over the classes that have pairs in the batch, of the mean over all those pairs."""
    videos, classes, pairs = batch.same_class_pairs()
    if not len(pairs):
        return activations.new_zeros(())
    is_own = batch.owner == batch.put(videos)[:, None]
    high, low = high_and_low(features, attention(activations.T.index_select(0, batch.put(classes)), is_own), is_own)
    sides = [part.index_select(0, batch.put(side)) for side in pairs.T for part in (high, low)]
    _, pair_class, counts = np.unique(classes[pairs[:, 0]], return_inverse=True, return_counts=True)
    shares = batch.put(1 / (counts[pair_class] * len(counts)), activations.dtype)
    return (shares * pair_loss(sides[0], sides[1], sides[2], sides[3], margin)).sum()


def total_loss(mil: Tensor, casl: Tensor, mil_weight: float) -> Tensor:
    """Equation 11, less its weight penalty."""
    return mil_weight * mil + (1 - mil_weight) * casl


def weight_decay(weight_penalty: float) -> float:
    """Equation 11's penalty, alpha |W|^2, has gradient 2 alpha W, which Adam adds in its own pass over the weights."""
    return 2 * weight_penalty
