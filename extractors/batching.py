"""Batches that shrink until they fit in the GPU's memory."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from extractors.errors import ExtractionError

Item = TypeVar("Item")


class Batcher:
    def __init__(self, device: torch.device, bytes_per_item: int, cpu_size: int) -> None:
        self.size = cpu_size
        if device.type == "cuda":
            self.size = max(torch.cuda.mem_get_info(device)[0] // 2 // bytes_per_item, 1)

    def map(self, compute: Callable[[Sequence[Item]], torch.Tensor], items: Sequence[Item]) -> list[torch.Tensor]:
        """One result for each item, in order."""
        results: list[torch.Tensor] = []
        while batch := items[len(results) : len(results) + self.size]:
            try:
                results.extend(compute(batch))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ExtractionError(
                        "The GPU is out of memory even for a batch of one; set device=cpu."
                    ) from error
                self.size = len(batch) // 2
        return results
