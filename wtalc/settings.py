"""What shapes training and decoding. For `wtalc` the defaults are the paper's, or else its authors' code's."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

STEPS = {"wtalc": (2000, 50_000), "wtalc_plus": (1000, 20_000)}  # the fewest and the most, unless `steps` is set
PLUS_PASSES = 15
PlusPart = Literal["scaling", "separate_streams", "absence_loss", "self_training", "linear_classifier", "casl"]


class TrainSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: Literal["wtalc", "wtalc_plus"] = Field("wtalc", description="The weak module to train.")
    steps: int | None = Field(None, ge=1, description="Batches to train on; by default it follows from the set's size.")
    batch_size: int = Field(10, ge=1, description="Videos in a batch.")
    pairs: int = Field(3, ge=0, description="The fewest pairs in a batch that share a class.")
    crop_seconds: float = Field(320, gt=0, description="T: a longer video is cropped at random in each batch.")
    margin: float = Field(0.5, ge=0, description="Delta: the margin of the co-activity similarity loss.")
    passes: float = Field(50, gt=0, description="`wtalc`: passes over the videos, within 2,000 to 50,000 steps.")
    learning_rate: float = Field(1e-4, gt=0, description="`wtalc`: Adam's constant rate.")
    hidden_width: int = Field(2048, ge=1, description="`wtalc`: outputs of the fully connected layer.")
    dropout: float = Field(0.7, ge=0, lt=1, description="`wtalc`: the share of those outputs that is dropped.")
    pool_ratio: int = Field(8, ge=1, description="`wtalc`: s; a video's score is the mean of its top 1/s rows.")
    mil_weight: float = Field(0.5, ge=0, le=1, description="`wtalc`: lambda, the MIL loss's share; 1 turns CASL off.")
    weight_penalty: float = Field(5e-4, ge=0, description="`wtalc`: alpha, the factor on the weights' squared norm.")
    plus_learning_rate: float = Field(5e-4, gt=0, description="`wtalc_plus`: AdamW's highest rate.")
    plus_without: tuple[PlusPart, ...] = Field((), description="`wtalc_plus`: parts to leave out, for ablations.")

    def steps_for(self, videos: int) -> int:
        (fewest, most), passes = STEPS[self.method], self.passes if self.method == "wtalc" else PLUS_PASSES
        return self.steps or min(max(math.ceil(passes * videos / self.batch_size), fewest), most)


class DecodeSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    decoder: Literal["paper", "multi"] | None = Field(
        None, description="One threshold, or several with soft-NMS; by default `paper` for `wtalc`, else `multi`."
    )
    class_threshold: float = Field(0.0, description="`paper`: a class must score above this to be localized.")
    segment_threshold: float = Field(
        0.5, ge=0, le=1, description="`paper`: where to cut, from a class's lowest activation (0) to its highest (1)."
    )
    min_rows: int = Field(2, ge=1, description="`paper`: the fewest rows in a segment.")
    smooth_rows: int = Field(0, ge=0, description="`paper`: window of a Savitzky-Golay filter; 0 is none.")
