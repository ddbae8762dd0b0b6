"""Attention for processors with bf16 but no AMX, on which PyTorch's own kernel takes three times as long."""

from typing import Any

import torch
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

IN_PIECES = "drivecap_in_pieces"
# Scores of this many query-key pairs at a time stay in the processor's cache.
_PAIRS_AT_ONCE = 2**20


def pays_off(model: Any) -> bool:
    is_bf16_on_cpu = model.device.type == "cpu" and model.dtype == torch.bfloat16
    return is_bf16_on_cpu and not torch.cpu.get_capabilities().get("amx_bf16")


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
    """Tensors are (batch, heads, tokens, width), and the mask is true where a query may look."""
    batch, heads, length, width = query.shape
    # Heads that share their keys become more queries of one head, so that the keys are read once.
    query = query.reshape(batch, key.shape[1], -1, width)
    if length == 1:
        output = functional.scaled_dot_product_attention(query, key, value, attention_mask, scale=scaling)
    else:
        if attention_mask is None and (
            getattr(module, "is_causal", True) if is_causal is None else is_causal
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
