"""Choosing cores, device and precision. None of them is part of a recipe."""

import ctypes
import os
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from extractors.errors import ExtractionError

if TYPE_CHECKING:
    import torch


class HardwareSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="`auto` takes a GPU if there is one.")
    precision: Literal["auto", "float32"] = Field("auto", description="`auto` takes 16 bits where they are faster.")

    def torch_target(self) -> tuple[torch.device, torch.dtype]:
        import torch

        if self.device == "cuda" and not torch.cuda.is_available():
            raise ExtractionError(NO_GPU)
        if self.device != "cpu" and torch.cuda.is_available():
            half = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            return torch.device("cuda"), half if self.precision == "auto" else torch.float32
        has = torch.cpu.get_capabilities()
        native = (has.get("avx512_bf16") or has.get("amx_bf16")) and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        return torch.device("cpu"), torch.bfloat16 if native and self.precision == "auto" else torch.float32


NO_GPU = "device=cuda, but no usable CUDA GPU was found. Check `nvidia-smi`, or set device=auto."


def available_cores() -> int:
    return os.process_cpu_count() or 1


def gpu_count() -> int:
    """Asks the driver, which takes far less time than importing torch."""
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
    except OSError:
        return 0
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
