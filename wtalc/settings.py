"""What shapes training and decoding. The defaults are the paper's, or else its authors' code's."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

PASSES, FEWEST_STEPS, MOST_STEPS = 200, 500, 50_000


class TrainSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: Literal["wtalc"] = Field("wtalc", description="The weak module to train.")
    steps: int | None = Field(
        None, ge=1, description=f"By default {PASSES} passes over the videos, within {FEWEST_STEPS} to {MOST_STEPS}."
    )
    learning_rate: float = Field(1e-4, gt=0, description="Adam's constant rate.")
    batch_size: int = Field(10, ge=1, description="Videos in a batch.")
    pairs: int = Field(3, ge=0, description="The fewest pairs in a batch that share a class.")
    crop_seconds: float = Field(320, gt=0, description="T: a longer video is cropped at random in each batch.")
    hidden_width: int = Field(2048, ge=1, description="Outputs of the fully connected layer.")
    dropout: float = Field(0.7, ge=0, lt=1, description="The share of that layer's outputs that is dropped.")
    pool_ratio: int = Field(8, ge=1, description="s: a video's score is the mean of its top 1/s rows.")
    margin: float = Field(0.5, ge=0, description="Delta: the margin of the co-activity similarity loss.")
    mil_weight: float = Field(0.5, ge=0, le=1, description="Lambda: the MIL loss's share; 1 turns CASL off.")
    weight_penalty: float = Field(5e-4, ge=0, description="Alpha: the factor on the weights' squared norm.")

    def steps_for(self, videos: int) -> int:
        return self.steps or min(max(PASSES * videos // self.batch_size, FEWEST_STEPS), MOST_STEPS)


class DecodeSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    class_threshold: float = Field(0.0, description="A class whose video score is not above this is not localized.")
    segment_threshold: float = Field(
        0.5, ge=0, le=1, description="Where segments are cut, from a class's lowest activation (0) to its highest (1)."
    )
    min_rows: int = Field(2, ge=1, description="The fewest rows in a segment.")
    smooth_rows: int = Field(0, ge=0, description="Window of a Savitzky-Golay filter on the activations; 0 is none.")
