"""A head's verdict on a whole text."""

from torch import Tensor

from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.pooling import pool


def is_right(head: GeminiHead, states: Tensor, label: str) -> bool:
    """Whether scoring rates `label` highest. A head with one label says yes or no to that."""
    heard = head.normal(head.encode_prefix(states[1:].to(head.state_mean))).sigmoid().cpu().numpy()
    scores = {name: pool(name, column) for name, column in zip(head.labels, heard.T, strict=True)}
    if len(scores) == 1:
        return (scores[head.labels[0]] > 0.5) == (label in scores)
    return max(scores, key=scores.__getitem__) == label
