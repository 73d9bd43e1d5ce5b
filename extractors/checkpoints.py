"""Reading a checkpoint into a network, whole or not at all. No pickled code is run."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from extractors.errors import ExtractionError
from extractors.old_checkpoints import read_old_checkpoint

State = dict[str, torch.Tensor]


class MismatchError(Exception):
    pass


def read_checkpoint(path: Path) -> State:
    state: Any
    with path.open("rb") as file:
        try:
            if file.peek(9)[8:9] == b"{":
                state = safetensors.torch.load_file(path)
            elif file.peek(2).startswith(b"PK"):
                state = torch.load(file, "cpu", weights_only=True)
            else:
                state = read_old_checkpoint(file)
        except Exception as error:  # a damaged pickle can raise anything
            raise ExtractionError(f"{path}: it is not a whole PyTorch or safetensors file of plain tensors") from error
    for wrapper in ("state_dict", "model_state", "model"):
        if isinstance(state, dict) and isinstance(state.get(wrapper), dict):
            state = state[wrapper]
    if not isinstance(state, dict):
        raise ExtractionError(f"{path}: it holds no named tensors")
    return {str(name).removeprefix("module."): value for name, value in state.items() if torch.is_tensor(value)}


def fill(network: nn.Module, state: State) -> nn.Module:
    """Give `network`, which may be on the meta device, all its tensors from `state`. Spare tensors are ignored."""
    filled = {}
    for name, wanted in network.state_dict().items():
        if name.endswith("num_batches_tracked"):
            filled[name] = torch.tensor(0)
        elif name not in state:
            raise MismatchError(f"it has no tensor {name}")
        elif state[name].shape != wanted.shape:
            given = state[name].shape
            swapped = (
                "; the RGB and flow files may be swapped" if {given[1:2], wanted.shape[1:2]} == {(2,), (3,)} else ""
            )
            raise MismatchError(f"its {name} has shape {list(given)}, not {list(wanted.shape)}{swapped}")
        elif not state[name].isfinite().all():
            raise MismatchError(f"its {name} is not finite")
        else:
            filled[name] = state[name].to(wanted.dtype)
    network.load_state_dict(filled, assign=True)
    return network.eval().requires_grad_(False)
