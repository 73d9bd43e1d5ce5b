"""The container that torch wrote before 1.6, which I3D's published weights are in.

torch opens it only by running its pickle. Here that pickle can build dicts and descriptions of tensors, and no more.
The file is five pickles (magic number, version, system, content, storage keys), then each storage's length and bytes.
"""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO, NamedTuple

import torch

MAGIC = 0x1950A86A20F9469CFC6C
DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Describer(pickle.Unpickler):
    def __init__(self, file: BinaryIO, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="latin1")  # for Python 2's strings
        self.dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch" | "torch.cuda", _ if name in DTYPES:
                return name
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, *_: _View(
                    storage[0], storage[1] + offset, shape, strides
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        _, kind, key, _, _, part = pid
        self.dtypes[key] = DTYPES[kind]
        return key, part[1] if part else 0


def read_old_checkpoint(file: BinaryIO) -> Any:
    dtypes: dict[str, torch.dtype] = {}
    if _Describer(file, dtypes).load() != MAGIC:
        raise pickle.UnpicklingError("torch did not write it")
    _, _, content, keys = (_Describer(file, dtypes).load() for _ in range(4))
    rest, storages = torch.frombuffer(bytearray(file.read()), dtype=torch.uint8), {}
    for key in keys:
        size = int(rest[:8].clone().view(torch.int64)) * dtypes[key].itemsize
        storages[key], rest = rest.narrow(0, 8, size).clone().view(dtypes[key]), rest[8 + size :]

    def filled(value: Any, depth: int) -> Any:
        if isinstance(value, _View):
            return storages[value.key].as_strided(value.shape, value.strides, value.offset)
        if isinstance(value, dict) and depth:
            return {name: filled(each, depth - 1) for name, each in dict.items(value)}
        return None

    return filled(content, depth=3)
