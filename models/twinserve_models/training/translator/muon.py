"""Muon (Jordan et al. 2024): momentum whose update is made nearly orthogonal."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from twinserve_models.runtime.devices import has_fast_bfloat16


class Muon(torch.optim.Optimizer):
    """Unlike torch's, it takes all matrices of a shape at once, and never emulates bfloat16."""

    def __init__(self, matrices: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
            if not self.state[matrix]:
                self.state[matrix]["velocity"] = torch.zeros_like(matrix)
        for (rows, columns), matrices in by_shape.items():
            gradients = [matrix.grad for matrix in matrices]
            velocities = [self.state[matrix]["velocity"] for matrix in matrices]
            torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])
            ahead = torch.stack(torch._foreach_lerp(gradients, velocities, group["momentum"]))
            updates = _orthogonalise(ahead).float().contiguous().unbind()
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            rate = group["lr"] * max(1.0, rows / columns) ** 0.5
            torch._foreach_add_(matrices, updates, alpha=-rate)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if is_tall else matrices
    wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-7)
    if has_fast_bfloat16(matrices.device):
        wide = wide.bfloat16().contiguous()
    for _ in range(5):
        gram = wide @ wide.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        wide = torch.baddbmm(wide, polynomial, wide, beta=3.4445)
    return wide.mT if is_tall else wide
