"""A job file: all that one rule's run needs to know."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter

from extractors.recipe import ImportedRecipe, Recipe
from extractors.store import Store, Video
from pipeline.manifests.dataset import Dataset, Entry
from pipeline.manifests.published import Published
from pipeline.settings import Settings

DATASET = TypeAdapter(Dataset)


class Job(BaseModel, frozen=True):
    stage: str
    key: str  # a hash of whatever decides the job's result, and of nothing else
    settings: Settings
    recipe: Annotated[Recipe | ImportedRecipe, Field(union_mode="left_to_right")]
    dataset_file: Path
    gpus: int = 0
    # For extraction:
    entries: list[Entry] = []
    published: Published | None = None
    needs: list[Path] = []  # receipts
    title: str = ""
    # For the rest:
    folder: Path = Path()
    seed: int = 0
    details: dict[str, Any] = {}

    @cached_property
    def dataset(self) -> Dataset:
        return DATASET.validate_json(self.dataset_file.read_bytes())

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.store_root)

    @property
    def videos(self) -> list[Video]:
        return [Video(Path(entry.path), entry.content_id, entry.seconds) for entry in self.entries]

    def shard(self, entry: Entry) -> Path:
        return self.store.path(self.recipe, entry.content_id)

    @property
    def path(self) -> Path:
        return self.dataset_file.with_name(f"{self.stage}-{self.key}.job")

    @property
    def receipt(self) -> Path:
        return self.path.with_suffix(".receipt")

    @property
    def stamp(self) -> Path:
        """Holds the key of the job that made the folder's present outputs."""
        return self.folder / "logs" / f"{self.stage}.key"
