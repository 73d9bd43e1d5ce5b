"""Every setting of a run. Those of extraction, training and decoding are declared beside their code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from extractors.hardware import HardwareSettings
from extractors.recipe import FeatureSettings
from pipeline.errors import UserError, nearest
from wtalc.evaluation import IOUS, ProtocolName
from wtalc.settings import DecodeSettings, TrainSettings

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class ScoreSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    protocol: ProtocolName = Field("activitynet", description="The rules by which detections are scored.")
    ious: Annotated[list[Annotated[float, Field(gt=0, le=1)]], OneOrMore] = Field(
        list(IOUS), min_length=1, description="The overlaps at which detection mAP is measured."
    )


class TuneSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    tune_passes: float = Field(
        20, ge=0, description="Passes over the training videos that fine-tune `untrimmednet`; 0 leaves it frozen."
    )
    tune_learning_rate: float = Field(3e-4, gt=0, description="AdamW's highest rate in fine-tuning.")


class RunSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    dataset: str = Field("", description="A name under `datasets/`, a manifest, or a folder with `videos.csv`.")
    data: Path | None = Field(None, description="The folder that holds the data, in place of the manifest's.")
    dataset_options: dict[str, Any] = Field({}, description="Keys that replace the manifest's own.")
    exclude: Path | None = Field(None, description="A file that lists videos to leave out, one on each line.")
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], OneOrMore] = Field(
        [0], min_length=1, description="One model is trained for each."
    )
    results: Path = Field(Path("results"), description="Where results go.")
    store: Path | None = Field(None, description="Where features are kept; by default `features/` in `results`.")
    keep_flow: bool = Field(False, description="Compute flow in CPU jobs of its own, and keep it in the store.")
    job_minutes: float = Field(60, gt=0, description="Minutes of footage in one extraction job.")
    checkpoint_seconds: float = Field(60, ge=0, description="How often training saves a checkpoint to resume from.")
    cache_gb: float = Field(2, ge=0, description="Features held in memory for training; the rest is read from disk.")

    @property
    def store_root(self) -> Path:
        return self.store or self.results / "features"


class Settings(
    ScoreSettings, DecodeSettings, TrainSettings, TuneSettings, HardwareSettings, FeatureSettings, RunSettings
):
    def part[Model: BaseModel](self, kind: type[Model]) -> Model:
        return kind.model_validate({name: getattr(self, name) for name in kind.model_fields})


def validated[Model: BaseModel](
    kind: type[Model], values: Mapping[str, Any], source: object = "", noun: str = "setting"
) -> Model:
    """Check `values`, naming every fault at once and, for an unknown key, the nearest known one."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = ".".join(part for part in fault["loc"] if isinstance(part, str))
            if fault["type"] == "extra_forbidden":
                known = kind.model_fields if len(fault["loc"]) == 1 else ()
                faults.append(f"unknown {noun} {name!r}" + (f"; {nearest(name, known)}" if known else ""))
            elif fault["type"] == "missing":
                faults.append(f"{noun} {name!r} is missing; add it")
            else:
                faults.append(f"{noun} {name}={fault['input']!r}: {fault['msg']}")
        raise UserError("\n".join(f"{source}: {fault}" if source else fault for fault in faults)) from error
