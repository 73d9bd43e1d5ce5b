"""Rewriting a frozen network for fast inference. The values change only by rounding."""

import operator
import platform

import numpy as np
import torch
from torch import fx, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from extractors.pooling import RectifiedMaxPool

Convolution = nn.Conv2d | nn.Conv3d
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class PackedConvolution(nn.Module):
    """oneDNN's convolution, with its weights laid out once, and a residual sum and a ReLU in the same pass."""

    def __init__(self, conv: Convolution, dtype: torch.dtype, rectify: bool) -> None:
        super().__init__()
        weight, self.stride = conv.weight.detach(), [int(step) for step in conv.stride]
        self.padding, self.dilation, self.groups = list(map(int, conv.padding)), list(conv.dilation), conv.groups
        # bfloat16 multiplies channels in pairs, so three would cost as much as four. Two pixels make six.
        self.pair_pixels = dtype == torch.bfloat16 and weight.shape[1] == 3 and self.stride[-1] == 2
        if self.pair_pixels:
            self.margin, self.padding[-1], self.stride[-1] = self.padding[-1], 0, 1
            self.kernel_width = weight.shape[-1]
            weight = _pair_pixels(functional.pad(weight, (0, self.kernel_width % 2)))
        self.kernel = weight.to(dtype)
        self.shift = None if conv.bias is None else conv.bias.detach().to(dtype)
        self.activation = "relu" if rectify else "none"
        self.packed: torch.Tensor | None = None

    def forward(self, x: torch.Tensor, residual: torch.Tensor | None = None) -> torch.Tensor:
        if self.pair_pixels:
            pairs = (x.shape[-1] + 2 * self.margin - self.kernel_width) // 2 + self.kernel.shape[-1]
            x = _pair_pixels(functional.pad(x, (self.margin, 2 * pairs - x.shape[-1] - self.margin)))
        x = x.contiguous(memory_format=CHANNELS_LAST[x.ndim])
        geometry = self.padding, self.stride, self.dilation, self.groups
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(self.kernel, *geometry, x.shape)
        weight, convolve = self.packed, torch.ops.mkldnn._convolution_pointwise
        if residual is None:
            return convolve(x, weight, self.shift, *geometry, self.activation, [], "")
        return convolve.binary(x, residual, weight, self.shift, *geometry, "add", 1.0, "relu", [], None)


def _pair_pixels(x: torch.Tensor) -> torch.Tensor:
    """[N, C, ..., W] -> [N, 2 C, ..., W / 2], which for channels-last data moves nothing."""
    last = x.movedim(1, -1)
    return last.reshape(*last.shape[:-2], -1, 2 * x.shape[1]).movedim(-1, 1)


def accelerate(network: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """Fold batch norms and, on a CPU, fuse and replace what torch runs slowly."""
    try:
        graph = fx.symbolic_trace(network)
    except fx.proxy.TraceError, TypeError, RuntimeError:  # control flow that depends on tensors
        return network.to(device, dtype)
    rewriter = _Rewriter(graph)
    rewriter.drop_identities()
    rewriter.fold_batch_norms()
    if device.type == "cpu":
        rewriter.replace_max_pools()
        if platform.machine() == "x86_64" and torch.backends.mkldnn.is_available():
            rewriter.pack_convolutions(dtype)
    graph.delete_all_unused_submodules()
    graph.recompile()
    for module in graph.modules():
        if isinstance(module, Convolution):
            module.to(memory_format=CHANNELS_LAST[module.weight.ndim])
    return graph.to(device, dtype)


class _Rewriter:
    def __init__(self, graph: fx.GraphModule) -> None:
        self.root = graph

    def module(self, node: fx.Node | None) -> nn.Module | None:
        return self.root.get_submodule(str(node.target)) if node and node.op == "call_module" else None

    def replace(self, node: fx.Node, module: nn.Module) -> None:
        node.target = f"fast_{node.name}"  # a new name, since the old module may be called elsewhere too
        self.root.add_module(node.target, module)

    def absorb(self, node: fx.Node, follower: fx.Node) -> None:
        follower.replace_all_uses_with(node)
        self.root.graph.erase_node(follower)

    def is_relu(self, node: fx.Node | None) -> bool:
        return node is not None and (isinstance(self.module(node), nn.ReLU) or node.target in (functional.relu,))

    def is_rectified(self, node: fx.Node) -> bool:
        passes_on = node.target is torch.cat or isinstance(self.module(node), nn.MaxPool3d | RectifiedMaxPool)
        return self.is_relu(node) or (passes_on and all(map(self.is_rectified, node.all_input_nodes)))

    def drop_identities(self) -> None:
        for node in list(self.root.graph.nodes):
            if isinstance(self.module(node), nn.Identity | nn.Dropout):
                self.absorb(node.args[0], node)

    def fold_batch_norms(self) -> None:
        for node in list(self.root.graph.nodes):
            conv, follower = self.module(node), _only_user(node)
            norm = self.module(follower)
            if follower and isinstance(conv, Convolution) and type(norm) in (nn.BatchNorm2d, nn.BatchNorm3d):
                self.replace(node, fuse_conv_bn_eval(conv, norm))  # type: ignore[arg-type]
                self.absorb(node, follower)

    def replace_max_pools(self) -> None:
        for node in self.root.graph.nodes:
            pool = self.module(node)
            if isinstance(pool, nn.MaxPool3d) and np.max(pool.kernel_size) <= 3 and self.is_rectified(node.args[0]):
                self.replace(node, RectifiedMaxPool(pool))

    def pack_convolutions(self, dtype: torch.dtype) -> None:
        for node in list(self.root.graph.nodes):
            conv, follower = self.module(node), _only_user(node)
            if type(conv) not in (nn.Conv2d, nn.Conv3d) or not isinstance(conv, Convolution):
                continue
            if isinstance(conv.padding, str) or conv.padding_mode != "zeros":
                continue
            sums = follower and follower.target in (operator.add, operator.iadd) and len(follower.all_input_nodes) == 2
            if follower and sums and self.is_relu(_only_user(follower)):
                (residual,) = set(follower.all_input_nodes) - {node}
                follower.prepend(node)
                node.args = (*node.args, residual)
                self.absorb(node, follower)
                follower = _only_user(node)
            rectify = self.is_relu(follower)
            self.replace(node, PackedConvolution(conv, dtype, rectify))
            if follower and rectify:
                self.absorb(node, follower)


def _only_user(node: fx.Node) -> fx.Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None
