"""What a model says of one video, before it is cut into segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Prediction:
    activations: NDArray[np.float32]  # [row, class]
    scores: NDArray[np.float32]  # [class], for the whole video
    probabilities: NDArray[np.float32]  # [class]; what they lack of 1 is the probability of background
