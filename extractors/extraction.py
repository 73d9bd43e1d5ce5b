"""Filling a store. Torch is imported only if there is something to compute."""

from collections.abc import Callable, Sequence
from pathlib import Path

from extractors.errors import VideoError
from extractors.hardware import HardwareSettings
from extractors.recipe import FlowRecipe, Recipe, WeightsSettings
from extractors.store import Store, Video


def extract(
    videos: Sequence[Video],
    recipe: Recipe | FlowRecipe,
    store: Store,
    weights: WeightsSettings,
    hardware: HardwareSettings,
    cores: int,
    progress: Callable[[float], object] = id,
) -> dict[str, VideoError]:
    """Write each video's shard, or its flow for a `FlowRecipe`, and return the failures by video id.

    `progress` is told of seconds of footage done.
    """
    distinct = {video.id: video for video in videos}.values()
    missing = [video for video in distinct if not store.holds(recipe, video.id)]
    progress(sum(video.seconds for video in distinct) - sum(video.seconds for video in missing))
    if not missing:
        return {}
    from extractors.features import FeatureStage
    from extractors.flow.archive import FlowStage
    from extractors.scheduler import Scheduler, Stage

    device, dtype = hardware.torch_target()
    stage: Stage = (
        FeatureStage(recipe, weights, store, device, dtype) if isinstance(recipe, Recipe) else FlowStage(recipe, device)
    )
    ids = {video.path: video.id for video in missing}
    return {ids[Path(error.path)]: error for error in Scheduler(stage, store, cores, progress).run(missing)}
