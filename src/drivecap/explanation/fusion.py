"""The ways of joining the camera's features with the trajectory's."""

from collections.abc import Mapping

import torch
from torch import nn

STREAMS_OF = {
    "image_only": ("camera",),
    "plan_only": ("trajectory",),
    "concatenated": ("camera", "trajectory"),
    "overlaid": ("overlay",),
    "cross_attention": ("camera", "trajectory"),
    "swapped": ("trajectory", "camera"),
    "recent_frames": ("camera", "trajectory", "earlier"),
}


class _Projection(nn.Module):
    """A projection of an encoder's tokens for a small query module, with a learned position for each."""

    def __init__(self, tokens: int, wide: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(wide, width), nn.GELU(), nn.LayerNorm(width))
        self.places = nn.Parameter(0.3 * torch.randn(tokens, width))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features) + self.places


class Fusion(nn.Module):
    """The fusion of one variant's streams, each (batch, tokens, `wide`), into one sequence of tokens.

    With attention, the first stream gives the queries.
    """

    def __init__(self, variant: str, tokens: int, wide: int, width: int | None) -> None:
        super().__init__()
        self._streams = STREAMS_OF[variant][:2]
        self.narrow = nn.ModuleList(
            _Projection(tokens, wide, width) if width else nn.Identity() for _ in self._streams
        )
        width = width or wide
        self.attention = None
        self.change = None
        if variant in ("cross_attention", "swapped", "recent_frames"):
            self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
            nn.init.zeros_(self.attention.out_proj.weight)
        if variant == "recent_frames":
            self.change = nn.Linear(wide, width)
            nn.init.zeros_(self.change.weight)

    def forward(self, features: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Return the joined tokens, (batch, tokens, width), from the features of each stream."""
        parts = [narrow(features[stream]) for narrow, stream in zip(self.narrow, self._streams, strict=True)]
        if self.change:
            parts[0] = parts[0] + self.change(features["camera"] - features["earlier"])
        if self.attention:
            return parts[0] + self.attention(parts[0], parts[1], parts[1], need_weights=False)[0]
        return torch.cat(parts, dim=1)
