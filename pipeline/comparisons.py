"""The sets of variants that the targets `experiments` and `ablations` train and compare."""

from dataclasses import dataclass
from typing import Any, get_args

from wtalc.settings import PlusPart


@dataclass(frozen=True)
class Variant:
    name: str
    changes: dict[str, Any]


MIL_WEIGHTS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
CROP_SECONDS = (20, 40, 80, 160, 320, 640)
PAPER: dict[str, Any] = {"method": "wtalc"}
PLUS: dict[str, Any] = {"method": "wtalc_plus"}

COMPARISONS = {
    "experiments": [
        Variant("mil_casl", PAPER),
        Variant("mil", PAPER | {"mil_weight": 1.0}),
        *(Variant(f"mil_weight_{weight}", PAPER | {"mil_weight": weight}) for weight in MIL_WEIGHTS),
        *(Variant(f"crop_seconds_{length}", PAPER | {"crop_seconds": float(length)}) for length in CROP_SECONDS),
    ],
    "ablations": [
        Variant("wtalc", PAPER),
        Variant("wtalc_with_multi_decoder", PAPER | {"decoder": "multi"}),
        Variant("wtalc_plus", PLUS),
        Variant("without_multi_decoder", PLUS | {"decoder": "paper"}),
        *(Variant(f"without_{part}", PLUS | {"plus_without": (part,)}) for part in get_args(PlusPart)),
    ],
}
