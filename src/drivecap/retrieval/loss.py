"""The contrastive loss, over the joint batch of all processes."""

import torch
from torch import distributed
from torch.nn import functional


def contrastive_loss(
    clips: torch.Tensor,
    texts: torch.Tensor,
    real_negatives: torch.Tensor,
    related: torch.Tensor,
    temperature: float,
) -> torch.Tensor:
    """Symmetric InfoNCE. `texts` is (N, 1 + hard negatives, D); those count for their own clip only."""
    targets = torch.arange(len(clips), device=clips.device)
    scores = (clips @ texts[:, 0].T).masked_fill(related & (targets[:, None] != targets), -torch.inf)
    hard = torch.einsum("nd,nkd->nk", clips, texts[:, 1:]).masked_fill(~real_negatives, -torch.inf)
    to_text = functional.cross_entropy(torch.cat([scores, hard], dim=1) / temperature, targets)
    return (to_text + functional.cross_entropy(scores.T / temperature, targets)) / 2


def gathered(share: torch.Tensor) -> torch.Tensor:
    """Every process's rows. Accelerate's own gather would drop the gradients."""
    return _Gather.apply(share) if distributed.is_initialized() else share


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(_context: object, share: torch.Tensor) -> torch.Tensor:
        shares = [torch.empty_like(share) for _ in range(distributed.get_world_size())]
        distributed.all_gather(shares, share.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(_context: object, gradient: torch.Tensor) -> torch.Tensor:
        # Every process computes the same loss, so no exchange is needed. The factor undoes the averaging
        # of the parameters' gradients that follows.
        processes = distributed.get_world_size()
        return gradient.chunk(processes)[distributed.get_rank()] * processes
