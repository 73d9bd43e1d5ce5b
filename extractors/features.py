"""From spans of frames to a shard."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from extractors.errors import VideoError
from extractors.flow.archive import FlowArchive
from extractors.flow.fields import FieldSolver, field_numbers
from extractors.networks import StreamNetwork, load_network
from extractors.previews import Preview
from extractors.recipe import STREAMS, Recipe, WeightsSettings
from extractors.scheduler import Ending, rows_per_span
from extractors.shards import Shard, ShardHeader, Timing, save_shard
from extractors.spans import Span, Tiling
from extractors.store import Store, Video


class FeatureStage:
    def __init__(
        self, recipe: Recipe, weights: WeightsSettings, store: Store, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.recipe, self.store = recipe, store
        self.networks = {
            name: StreamNetwork(recipe, name, load_network(recipe, name, weights, store), device, dtype)
            for name in recipe.weights
        }
        self.solve = FieldSolver(recipe.flow_recipe, device) if recipe.flow_recipe else None
        # A flow field needs the frame after its own.
        reach = max(max(network.stream.frames) + 1 + (name == "flow") for name, network in self.networks.items())
        self.tiling = Tiling(recipe.stride, recipe.window, reach, rows_per_span(device, recipe.stride))

    @contextlib.contextmanager
    def writer(self, video: Video, path: Path, ending: Ending) -> Iterator[Callable[[Span], None]]:
        parts: dict[int, dict[str, NDArray[np.float32]]] = {}
        preview = Preview()
        with self._kept_flow(video) as archive:

            def add(span: Span) -> None:
                parts[span.starts[0]] = self._rows(span, archive)
                preview.add(span)

            yield add
        arrays = {name: np.concatenate([parts[start][name] for start in sorted(parts)]) for name in STREAMS}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise VideoError(video.path, "its features are not finite; check the weights, or set precision=float32")
        timing = Timing(
            stride_seconds=self.recipe.stride / self.recipe.fps,
            window_seconds=self.recipe.window / self.recipe.fps,
            duration_seconds=round(ending.seconds, 6),
        )
        name = video.path.name.encode(errors="replace").decode()
        header = ShardHeader(
            recipe=self.recipe, video_id=video.id, video_name=name, timing=timing, damaged_packets=ending.damaged
        )
        preview.save(path, len(arrays["rgb"]))
        save_shard(path, Shard(arrays["rgb"], arrays["flow"], header))

    def _kept_flow(self, video: Video) -> contextlib.AbstractContextManager[FlowArchive | None]:
        flow = self.recipe.flow_recipe
        kept = flow and self.store.holds(flow, video.id)
        return FlowArchive(self.store.path(flow, video.id)) if flow and kept else contextlib.nullcontext()

    @torch.inference_mode()
    def _rows(self, span: Span, archive: FlowArchive | None) -> dict[str, NDArray[np.float32]]:
        rows = {name: np.empty((len(span.starts), 0), np.float32) for name in STREAMS}
        for name, network in self.networks.items():
            offsets = network.stream.frames
            if name == "rgb" or not self.solve:
                pictures = dict(enumerate(torch.from_numpy(span.frames), span.starts[0]))
            else:
                pictures = archive.fields(field_numbers(span.starts, offsets)) if archive else self.solve(span, offsets)
            clips = [torch.stack([pictures[start + offset] for offset in offsets]) for start in span.starts]
            # Copied, because a small block kept among a network's large ones stops the heap from shrinking.
            rows[name] = network(clips).cpu().numpy().copy()
        return rows
