"""Which shards are missing, and the jobs that will make them."""

import heapq
import math
from collections.abc import Callable
from pathlib import Path

from extractors.files import short_key, write_whole
from extractors.recipe import Recipe
from extractors.store import AnyRecipe, Store
from pipeline.jobs.job import Job
from pipeline.manifests.dataset import Dataset, Entry
from pipeline.manifests.published import Published

OPENING_SECONDS = 0.5  # what a video costs however short it is, in seconds of footage


def balance(entries: list[Entry], job_seconds: float, fewest_jobs: int) -> list[list[Entry]]:
    """The longest first, each to the batch with the least footage so far."""
    total = sum(entry.seconds + OPENING_SECONDS for entry in entries)
    count = min(max(math.ceil(total / job_seconds), fewest_jobs), len(entries))
    loads, batches = [(0.0, index) for index in range(count)], [list[Entry]() for _ in range(count)]
    for entry in sorted(entries, key=lambda entry: (-entry.seconds, entry.content_id)):
        load, index = loads[0]
        heapq.heapreplace(loads, (load + entry.seconds + OPENING_SECONDS, index))
        batches[index].append(entry)
    return batches


def _distinct(entries: list[Entry]) -> list[Entry]:
    return list({entry.content_id: entry for entry in entries}.values())


class FeaturePlan:
    """A marker stands for the shards of a set of videos. It exists only while they all do."""

    def __init__(self, template: Job, dataset: Dataset, published: Published | None) -> None:
        self.template, self.dataset, self.published = template, dataset, published
        self.jobs: list[Job] = []
        self.store, recipe = Store(template.settings.store_root), template.recipe
        tuned = self.store.tuned_weights(recipe) if isinstance(recipe, Recipe) else {}
        self.must_tune = not all(path.exists() for path in tuned.values())
        missing = _distinct(dataset.entries) if self.must_tune else self._missing(recipe, dataset.entries)
        receipts = self._extraction(missing) if missing else []
        absent, self.markers, self.pending = {entry.content_id for entry in missing}, list[str](), list[str]()
        for entries in (dataset.split("train"), dataset.split("test", "predict")):
            videos = sorted({entry.content_id for entry in entries})
            key = short_key([template.recipe.key, videos])
            marker = self._job("collect", key).receipt
            self.markers.append(str(marker))
            if absent.intersection(videos):
                self.pending.append(key)
                self._add("collect", key, needs=receipts)
            elif not marker.exists():
                write_whole(marker, b"{}\n", backdated=True)
        self.training_marker = self.markers[0]

    def _missing(self, recipe: AnyRecipe, entries: list[Entry]) -> list[Entry]:
        with self.store.memo(recipe.key) as memo:
            return [entry for entry in _distinct(entries) if not self.store.holds(recipe, entry.content_id, memo)]

    def _job(self, stage: str, key: str, **fields: object) -> Job:
        return self.template.model_copy(update={"stage": stage, "key": key, **fields})

    def _add(self, stage: str, key: str, **fields: object) -> Path:
        self.jobs.append(self._job(stage, key, **fields))
        return self.jobs[-1].receipt

    def _batches(
        self, stage: str, verb: str, entries: list[Entry], needs: Callable[[list[Entry]], list[Path]]
    ) -> list[Job]:
        settings, first = self.template.settings, len(self.jobs)
        batches = balance(entries, settings.job_minutes * 60, self.template.gpus)
        for number, batch in enumerate(batches, 1):
            key = short_key([self.template.recipe.key, [entry.content_id for entry in batch]])
            self._add(stage, key, entries=batch, needs=needs(batch), title=f"{verb} {number}/{len(batches)}")
        return self.jobs[first:]

    def _extraction(self, missing: list[Entry]) -> list[Path]:
        recipe, settings = self.template.recipe, self.template.settings
        if not isinstance(recipe, Recipe):
            key = short_key([recipe.key, [entry.content_id for entry in missing]])
            return [self._add("extract", key, entries=missing, published=self.published)]
        before = [self._add("weights", short_key(recipe.key))]
        flows: dict[str, Path] = {}
        trained = _distinct(self.dataset.split("train")) if self.must_tune else []
        if recipe.flow_recipe and (
            kept := self._missing(recipe.flow_recipe, missing if settings.keep_flow else trained)
        ):
            for job in self._batches("flow", "Flow", kept, lambda _: before[:1]):
                flows |= {entry.content_id: job.receipt for entry in job.entries}

        def needs(batch: list[Entry]) -> list[Path]:
            return before + sorted({flows[entry.content_id] for entry in batch if entry.content_id in flows})

        if trained:
            before.append(self._add("tune", short_key(recipe.key), entries=trained, needs=needs(trained)))
        return [job.receipt for job in self._batches("extract", "Extracting", missing, needs)]

    def write(self) -> None:
        for job in self.jobs:
            job.receipt.unlink(missing_ok=True)
            write_whole(job.path, job.model_dump_json().encode(), backdated=True)
