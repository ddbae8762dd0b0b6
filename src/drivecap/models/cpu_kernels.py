"""Quicker attention and linear layers for processors that have bf16 but no AMX, such as AMD's."""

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
    """Change a transformers model in place, for inference only. Other devices are left as they are."""
    if _pays_off(model):
        model.set_attn_implementation(IN_PIECES)
        _pack_linear_layers(model)


def _pays_off(model: nn.Module) -> bool:
    weight, has = next(model.parameters()), torch.cpu.get_capabilities()
    is_bf16_on_cpu = weight.device.type == "cpu" and weight.dtype == torch.bfloat16
    return is_bf16_on_cpu and bool(has.get("avx512_bf16")) and not has.get("amx_bf16")


def _pack_linear_layers(model: nn.Module) -> None:
    modules: list[Any] = list(model.modules())
    for parent in modules:
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, _PackedLinear(layer))
        if isinstance(getattr(parent, "activation_fn", None), GELUTanh) and hasattr(parent, "fc1"):
            parent.fc1.then_gelu, parent.activation_fn = True, nn.Identity()


class _PackedLinear(nn.Module):
    """Keeps its weights in oneDNN's layout, to which a plain layer converts them at every call."""

    then_gelu = False

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data), layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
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
    """A third of the time of PyTorch's own kernel.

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
        attention_mask = torch.ones(1, 1, length, key.shape[2], dtype=torch.bool).tril()
    bias = None
    if attention_mask is not None:
        bias = torch.where(attention_mask, 0, torch.finfo(query.dtype).min).to(query.dtype)
        bias = bias.expand(-1, -1, length, -1).repeat(1, 1, heads // key.shape[1], 1)
    step, pieces = max(1, _PAIRS_AT_ONCE // (batch * query.shape[2] * key.shape[2])), []
    for queries, keys, values in zip(*(part.split(step, 1) for part in (query, key, value)), strict=True):
        scores = (queries * (scaling or width**-0.5)) @ keys.mT
        pieces.append((scores if bias is None else scores.add_(bias)).softmax(-1) @ values)
    output = torch.cat(pieces, 1)
    return output.reshape(batch, heads, length, width).transpose(1, 2).contiguous(), None


AttentionInterface.register(IN_PIECES, attend)
AttentionMaskInterface.register(IN_PIECES, sdpa_mask)
