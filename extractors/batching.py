"""Batches that fit in the GPU's memory, run on a few streams at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from extractors.errors import ExtractionError

MEMORY_SHARE = 0.25  # for each of flow and two networks


class Batcher:
    """On a GPU each stream has a thread of its own, since torch plans convolutions anew in every thread."""

    def __init__(self, device: torch.device, bytes_per_item: int, cpu_size: int, streams: int = 1) -> None:
        self.size, self.threads = cpu_size, None
        if device.type == "cuda":
            self.size = max(int(torch.cuda.mem_get_info(device)[0] * MEMORY_SHARE / streams / bytes_per_item), 1)
            self.threads = ThreadPoolExecutor(streams, initializer=lambda: torch.cuda.set_stream(torch.cuda.Stream()))

    def map[Item](self, compute: Callable[[Sequence[Item]], torch.Tensor], items: Sequence[Item]) -> list[torch.Tensor]:
        """One result for each item, in order."""
        results: list[torch.Tensor] = []
        while batch := items[len(results) : len(results) + self.size]:
            try:
                done = self.threads.submit(_on_own_stream, compute, batch).result() if self.threads else compute(batch)
                results.extend(done)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ExtractionError(
                        "The GPU is out of memory even for a batch of one; set device=cpu."
                    ) from error
                self.size = min(self.size, len(batch) // 2)
        return results


@torch.inference_mode()
def _on_own_stream[Item](compute: Callable[[Sequence[Item]], torch.Tensor], batch: Sequence[Item]) -> torch.Tensor:
    """Callers make the batch, and use the result, on the default stream."""
    own, callers = torch.cuda.current_stream(), torch.cuda.default_stream()
    own.wait_stream(callers)
    result = compute(batch)
    result.record_stream(callers)
    own.record_event(torch.cuda.Event(blocking=True)).synchronize()  # sleeps, where a stream's own wait would spin
    return result
