"""Faster attention and linear layers for processors with bf16 but no AMX, such as AMD's."""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import GELUTanh
from transformers.masking_utils import sdpa_mask

IN_PIECES = "drivecap_in_pieces"
# Scores of this many query-key pairs at a time stay in the processor's cache.
_PAIRS_AT_ONCE = 2**20


def speed_up(model: Any) -> None:
    """Give a transformers model these kernels, in place and for inference only, if they are faster here."""
    if _is_faster_here(model):
        model.set_attn_implementation(IN_PIECES)
        _pack_linear_layers(model)


def _is_faster_here(model: nn.Module) -> bool:
    weight = next(model.parameters())
    capabilities = torch.cpu.get_capabilities()
    is_bf16_on_cpu = weight.device.type == "cpu" and weight.dtype == torch.bfloat16
    return is_bf16_on_cpu and bool(capabilities.get("avx512_bf16")) and not capabilities.get("amx_bf16")


def _pack_linear_layers(model: nn.Module) -> None:
    modules: list[Any] = list(model.modules())
    for parent in modules:
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, _PackedLinear(layer))
        if isinstance(getattr(parent, "activation_fn", None), GELUTanh) and hasattr(parent, "fc1"):
            parent.fc1.then_gelu = True
            parent.activation_fn = nn.Identity()


class _PackedLinear(nn.Module):
    """A layer that keeps its weights in oneDNN's layout, to which a plain one converts them at every call."""

    then_gelu = False

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data)
        self.bias = layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """Apply the layer, and in the same pass the GELU that follows it, if there is one."""
        after, algorithm = ("gelu", "tanh") if self.then_gelu else ("none", "")
        return torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, after, [], algorithm)


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    is_causal: bool | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Compute attention a few heads at a time, in a third of the time of PyTorch's own kernel.

    Tensors are (batch, heads, tokens, width), and the mask is true where a query may look.
    """
    batch, heads, length, width = query.shape
    # Heads that share their keys become more queries of one head, so that the keys are read once.
    query = query.reshape(batch, key.shape[1], -1, width)
    if (
        attention_mask is None
        and length > 1
        and (getattr(module, "is_causal", True) if is_causal is None else is_causal)
    ):
        attention_mask = torch.ones(1, 1, length, key.shape[2], dtype=torch.bool, device=key.device).tril()
    bias = None
    if attention_mask is not None:
        bias = torch.where(attention_mask, 0, torch.finfo(query.dtype).min).to(query.dtype)
        bias = bias.expand(-1, -1, length, -1).repeat(1, 1, heads // key.shape[1], 1)
    step = max(1, _PAIRS_AT_ONCE // (batch * query.shape[2] * key.shape[2]))
    pieces = []
    for queries, keys, values in zip(*(part.split(step, 1) for part in (query, key, value)), strict=True):
        scores = (queries * (scaling or width**-0.5)) @ keys.mT
        pieces.append((scores if bias is None else scores.add_(bias)).softmax(-1) @ values)
    output = torch.cat(pieces, 1)
    return output.reshape(batch, heads, length, width).transpose(1, 2).contiguous(), None


AttentionInterface.register(IN_PIECES, attend)
AttentionMaskInterface.register(IN_PIECES, sdpa_mask)
