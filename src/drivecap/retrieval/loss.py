"""The contrastive loss over the joint batch of all processes."""

import torch
from torch import distributed
from torch.distributed.functional_collectives import all_gather_single
from torch.nn import functional


def contrastive_loss(
    clips: torch.Tensor,
    texts: torch.Tensor,
    real_negatives: torch.Tensor,
    related: torch.Tensor,
    temperature: float,
) -> torch.Tensor:
    """Return the symmetric InfoNCE loss between clips and their texts.

    `clips` is (N, D), and `texts` is (N, 1 + K, D): each caption, then its hard negatives, which count for
    that clip only. `real_negatives` (N, K) is false for padding. Pairs that are true in `related` (N, N) do
    not count as each other's negatives.
    """
    targets = torch.arange(len(clips), device=clips.device)
    scores = (clips @ texts[:, 0].T).masked_fill(related & (targets[:, None] != targets), -torch.inf)
    hard = torch.einsum("nd,nkd->nk", clips, texts[:, 1:]).masked_fill(~real_negatives, -torch.inf)
    to_text = functional.cross_entropy(torch.cat([scores, hard], dim=1) / temperature, targets)
    return (to_text + functional.cross_entropy(scores.T / temperature, targets)) / 2


def gathered(share: torch.Tensor) -> torch.Tensor:
    """Join every process's rows, keeping their gradients, which Accelerate's gather would drop.

    The backward pass sums the gradients of all processes, which undoes the averaging that follows it.
    """
    world = distributed.group.WORLD
    if world is None:  # There is only this process.
        return share
    return all_gather_single(share.contiguous(), gather_dim=0, group=world)
