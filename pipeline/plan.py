"""What a run has to do. Snakemake schedules the jobs; whether a result is out of date is decided here, by content.

Each job's input is a job file, whose name holds a hash of all that decides the result. If the outputs came from
another hash the file is new, and Snakemake runs the job. If not it is backdated, and Snakemake has nothing to do.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

from extractors.backbones import find_backbone
from extractors.files import content_id, short_key, write_whole
from extractors.recipe import ImportedRecipe, Recipe, folder_name, make_recipe
from pipeline.comparisons import COMPARISONS, Variant
from pipeline.errors import UserError
from pipeline.feature_plan import FeaturePlan
from pipeline.jobs.job import DATASET, Job
from pipeline.manifests.check import checked_dataset
from pipeline.manifests.dataset import Dataset
from pipeline.manifests.manifest import Manifest
from pipeline.settings import ScoreSettings, Settings, TuneSettings
from wtalc.settings import DecodeSettings, TrainSettings


def features_name(manifest: Manifest) -> str:
    return manifest.published.name if manifest.published else folder_name(manifest.settings.features)


def method_folder(manifest: Manifest) -> Path:
    return manifest.settings.results / manifest.name / features_name(manifest) / manifest.settings.method


def training_key(dataset: Dataset) -> str:
    return short_key([(entry.content_id, entry.labels) for entry, _ in dataset.tagged_for_training()])


def recipe_of(manifest: Manifest, dataset: Dataset) -> Recipe | ImportedRecipe:
    if manifest.published:
        return manifest.published.recipe
    recipe, tuning = make_recipe(manifest.settings), manifest.settings.part(TuneSettings)
    is_tuned = find_backbone(recipe.features).tunable and tuning.tune_passes
    return recipe.tuned([training_key(dataset), tuning.model_dump()]) if is_tuned else recipe


class Plan:
    def __init__(self, manifest: Manifest, gpus: int) -> None:
        self.manifest, self.settings, self.folder = manifest, manifest.settings, method_folder(manifest)
        self.dataset = checked_dataset(manifest)
        self.jobs_folder, self.report = self.folder / ".jobs", str(self.folder / "report.html")
        self.dataset_key = short_key(self.dataset)
        dataset_file = self.jobs_folder / f"dataset-{self.dataset_key}.json"
        if not dataset_file.exists():
            write_whole(dataset_file, DATASET.dump_json(self.dataset))
        recipe = recipe_of(manifest, self.dataset)
        self.template = Job(
            stage="", key="", settings=self.settings, recipe=recipe, dataset_file=dataset_file, gpus=gpus
        )
        self.features = FeaturePlan(self.template, self.dataset, manifest.published)
        self.written: dict[tuple[str, str], str] = {}
        self.pages = {self.folder: [Variant("", {})]} | {self.folder / name: made for name, made in COMPARISONS.items()}

    def page(self, comparison: str) -> str:
        return str(self.folder / comparison / "comparison.html")

    def runs(self, page: Path) -> dict[str, list[Path]]:
        """The page's seed folders, by variant. Variants with equal settings share a folder."""
        first: dict[Any, Path] = {self._model_settings({}): self.folder}
        homes = {v.name: first.setdefault(self._model_settings(v.changes), page / v.name) for v in self.pages[page]}
        return {
            name: [home / f"seed{seed}" for seed in sorted(set(self.settings.seeds))] for name, home in homes.items()
        }

    def _model_settings(self, changes: dict[str, Any]) -> tuple[TrainSettings, DecodeSettings]:
        settings = self.settings.model_copy(update=changes)
        return settings.part(TrainSettings), settings.part(DecodeSettings)

    def model_of(self, run: str) -> str:
        """Variants that differ only in decoding share the first one's model."""
        wanted, homes = self._settings_of(Path(run)).part(TrainSettings), [(self.folder, Variant("", {}))]
        homes += [
            (Path(run).parents[1] / variant.name, variant) for variant in self.pages.get(Path(run).parents[1], ())
        ]
        home = next(home for home, variant in homes if self._model_settings(variant.changes)[0] == wanted)
        return str(home / Path(run).name / "model.safetensors")

    def run_files(self, page: str) -> list[str]:
        names = "metrics.json", "timelines.json", "detections.json"
        return [str(run / name) for runs in self.runs(Path(page)).values() for run in runs for name in names]

    def _settings_of(self, run: Path) -> Settings:
        for page, variants in self.pages.items():
            for variant in variants:
                if run.parent == page / variant.name and run.name.removeprefix("seed").isdigit():
                    return self.settings.model_copy(update=variant.changes)
        raise UserError(f"{run} is not a folder that these settings make; they make {self.folder}")

    @cached_property
    def _data_keys(self) -> dict[str, str]:
        dataset, others = self.dataset, self.dataset.searched
        return {
            "train": training_key(dataset),
            "detect": short_key([(entry.name, entry.content_id, entry.labels) for entry in others]),
            "evaluate": short_key([[(e.split, e.timed) for e in others], dataset.segments, dataset.ambiguous]),
        }

    def _run_key(self, stage: str, run: Path) -> str:
        key, settings = short_key([self.template.recipe.key, run.name]), self._settings_of(run)
        kinds: dict[str, Any] = {"train": TrainSettings, "detect": DecodeSettings, "evaluate": ScoreSettings}
        for name, kind in kinds.items():
            key = short_key([key, self._data_keys[name], settings.part(kind).model_dump()])
            if name == stage:
                break
        return key

    def job(self, stage: str, folder: str) -> str:
        """Write the file of the job that makes `folder`'s outputs for `stage`, and return its path."""
        if (stage, folder) not in self.written:
            path, fields = Path(folder), dict[str, Any]()
            if path in self.pages:
                runs = {name: list(map(str, runs)) for name, runs in self.runs(path).items()}
                models = {run: self.model_of(run) for seeds in runs.values() for run in seeds}
                fields["details"] = details = {
                    "runs": runs,
                    "models": models,
                    "paper": self.manifest.common.paper.model_dump(),
                }
                keys = [self._run_key("evaluate", Path(run)) for seeds in runs.values() for run in seeds]
                key = short_key([keys, self.dataset_key, details, self._companion_id(path)])
            else:
                key = self._run_key(stage, path)
                fields |= {"settings": self._settings_of(path), "seed": int(path.name.removeprefix("seed"))}
                fields["details"] = {"model": self.model_of(folder)}
            place = short_key(str(path.relative_to(self.folder)))[:6]
            job = self.template.model_copy(update=fields | {"stage": stage, "key": key + place, "folder": path})
            is_current = job.stamp.exists() and job.stamp.read_text() == job.key
            write_whole(job.path, job.model_dump_json().encode(), backdated=is_current)
            self.written[stage, folder] = str(job.path)
        return self.written[stage, folder]

    def _companion_id(self, page: Path) -> str:
        name = self.manifest.common.paper.companion
        figures = name and companion_figures(page, name)
        return content_id(figures) if page != self.folder and figures and figures.exists() else ""


def companion_figures(page: Path, companion: str) -> Path:
    """The same comparison of another data set, whose results lie beside this one's."""
    return page.parents[3].joinpath(companion, *page.parts[-3:], "comparison.json")
