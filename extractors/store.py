"""The feature store: shards and kept flow, filed by recipe and by the video's content."""

import contextlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from extractors.errors import ExtractionError
from extractors.files import FileMemo
from extractors.recipe import FlowRecipe, ImportedRecipe, Recipe
from extractors.shards import NewerFormatError, load_shard

AnyRecipe = Recipe | ImportedRecipe | FlowRecipe


@dataclass(frozen=True)
class Video:
    path: Path
    id: str  # SHA-256 of the whole file
    seconds: float  # an estimate, for progress and for balancing jobs


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, recipe: AnyRecipe, video_id: str) -> Path:
        suffix = "zip" if isinstance(recipe, FlowRecipe) else "safetensors"
        return self.root / f"{recipe.key}/{video_id[:2]}/{video_id}.{suffix}"

    def tuned_weights(self, recipe: Recipe) -> dict[str, Path]:
        """By stream; empty unless the recipe is a fine-tuned one."""
        return {
            name: self.root / recipe.key / f"{name}-weights.safetensors" for name in recipe.weights if recipe.is_tuned
        }

    def memo(self, name: str) -> FileMemo:
        return FileMemo(self.root / ".memo" / f"{name}.json")

    def holds(self, recipe: AnyRecipe, video_id: str, memo: FileMemo | None = None) -> bool:
        """Whether the file is whole and was made from this video by this recipe. `memo` spares reading it again."""
        path = self.path(recipe, video_id)
        read = _flow_origin if isinstance(recipe, FlowRecipe) else _shard_origin
        try:
            return bool((memo.recall(path, read) if memo else read(path)) == origin(recipe, video_id))
        except FileNotFoundError, NotADirectoryError:
            return False


def origin(recipe: AnyRecipe, video_id: str) -> str:
    return f"{recipe.key}/{video_id}"


def _shard_origin(path: Path) -> str:
    try:
        header = load_shard(path).header
    except NewerFormatError:
        raise
    except ExtractionError:
        return ""
    return origin(header.recipe, header.video_id)


def _flow_origin(path: Path) -> str:
    with contextlib.suppress(zipfile.BadZipFile, UnicodeError, NotImplementedError), zipfile.ZipFile(path) as archive:
        if archive.testzip() is None:
            return archive.comment.decode()
    return ""
