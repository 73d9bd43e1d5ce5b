"""Kept flow: a zip file for each video, with one PNG for each quantised field, x above y."""

import contextlib
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from extractors.files import replacing
from extractors.flow.fields import STILL, FieldSolver
from extractors.recipe import FlowRecipe
from extractors.scheduler import Ending, rows_per_span
from extractors.spans import Span, Tiling
from extractors.store import Video, origin

FIELDS_PER_ROW = 16


class FlowStage:
    def __init__(self, recipe: FlowRecipe, device: torch.device) -> None:
        self.recipe, self.solve = recipe, FieldSolver(recipe, device)
        self.tiling = Tiling(FIELDS_PER_ROW, 1, FIELDS_PER_ROW + 1, rows_per_span(device, FIELDS_PER_ROW))

    @contextlib.contextmanager
    def writer(self, video: Video, path: Path, ending: Ending) -> Iterator[Callable[[Span], None]]:
        with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            archive.comment, writing = origin(self.recipe, video.id).encode(), threading.Lock()

            def add(span: Span) -> None:
                for number, field in self.solve(span, range(FIELDS_PER_ROW)).items():
                    image = cv2.imencode(".png", np.concatenate(np.moveaxis(field.cpu().numpy(), -1, 0)))[1]
                    with writing:
                        archive.writestr(f"{number}.png", image.tobytes())

            yield add


class FlowArchive(zipfile.ZipFile):
    def fields(self, numbers: Iterable[int]) -> dict[int, torch.Tensor]:
        """Past the video's end its last frame repeats, so the flow there is zero."""
        count = len(self.filelist)
        return {n: self._field(n) if n < count else self._field(0).fill_(STILL) for n in numbers}

    def _field(self, number: int) -> torch.Tensor:
        image = np.asarray(cv2.imdecode(np.frombuffer(self.read(f"{number}.png"), np.uint8), cv2.IMREAD_GRAYSCALE))
        return torch.from_numpy(np.stack(np.split(image, 2), axis=-1))
