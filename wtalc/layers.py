"""Layers that the methods share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def xavier_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def dropout(x: Tensor, share: float, training: bool) -> Tensor:
    """On a CPU torch draws one number at a time, which takes as long as the layer. NumPy draws 16 bits for each."""
    if x.is_cuda or not training or not share:
        return functional.dropout(x, share, training)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4)).view(np.uint16)
    kept = torch.from_numpy((bits[: x.numel()] >= int(share * 2**16)).view(np.uint8)).view(x.shape)
    return x * kept.to(x.dtype).mul_(1 / (1 - share))
