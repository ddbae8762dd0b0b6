"""Small networks that train on top of an encoder. Each starts out changing nothing."""

import torch
from torch import nn

from drivecap.models.encoder import FrameFeatures

_CELL_WIDTH = 32
_HIDDEN_WIDTH = 128


def _starting_at_zero(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class Adapter(nn.Module):
    """A learned correction to a frozen embedding."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.correction = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, _HIDDEN_WIDTH),
            nn.GELU(),
            _starting_at_zero(_HIDDEN_WIDTH, width),
        )

    def forward(self, embedding: torch.Tensor) -> torch.Tensor:
        """Return the corrected embedding, in the same shape."""
        return embedding + self.correction(embedding) / embedding.shape[-1] ** 0.5


class MotionHead(nn.Module):
    """A head that learns what was where in which frame, which a mean over frames cannot show.

    The frames' grids are stacked in order as channels, so a convolution sees things arrive and leave.
    """

    def __init__(self, frames: int, grid_width: int, width: int) -> None:
        super().__init__()
        self.cells = nn.Sequential(nn.Linear(grid_width, _CELL_WIDTH), nn.GELU())
        self.motion = nn.Sequential(
            nn.Conv2d(frames * _CELL_WIDTH + 2, _HIDDEN_WIDTH, (3, 5), padding="same"),
            nn.GELU(),
            nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, (1, 3), padding="same"),
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
            nn.LayerNorm(_HIDDEN_WIDTH),
        )
        self.output = _starting_at_zero(_HIDDEN_WIDTH, width)

    def forward(self, features: FrameFeatures) -> torch.Tensor:
        """Return a (B, D) correction to the clips' embeddings, from their (B, T, rows, columns, C) grids."""
        cells = self.cells(features.grid.float()).movedim(-1, 2)  # (B, T, C, rows, columns)
        cells = (cells - cells.mean(dim=1, keepdim=True)).flatten(1, 2)
        axes = [torch.linspace(-1, 1, size, device=cells.device) for size in cells.shape[2:]]
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(cells), -1, -1, -1)
        return self.output(self.motion(torch.cat([cells, places], dim=1))) / self.output.out_features**0.5
