"""The kinds of device, by name, and the sizes that suit each. It needs no torch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from twinserve_models.errors import LoadError


@dataclass(frozen=True)
class Profile:
    """All that twinserve decides by the kind of device."""

    default_model: str
    has_graphs: bool  # whether steps are captured, and run while the host goes on
    max_sequences: int  # written at once
    streams_per_step: int  # that are sent their news; more take turns, and get several tokens
    # Short steps keep streams moving, so these bound the work beside them.
    chunk_tokens: int  # of prompts and scored texts in a step
    idle_chunk_tokens: int  # the same, with no stream to keep waiting
    canvas_tokens: int  # in a round of the translator
    cache_bytes: int  # of a KV cache that is not sized from `free_memory`
    # A few batches: a longer queue adds only waiting.
    queued_requests: int
    queued_tokens: int
    feature_tokens: int  # read at once for training heads
    adaptation_texts: int

    @property
    def lanes(self) -> int:
        """`max_sequences`, and a few more that only short jobs may take."""
        return self.max_sequences * 17 // 16

    @property
    def max_rows(self) -> int:
        return self.lanes + self.idle_chunk_tokens


PROFILES: Mapping[str, Profile] = {
    "cpu": Profile(
        default_model="openai-community/gpt2",
        has_graphs=False,
        max_sequences=64,
        streams_per_step=128,
        chunk_tokens=64,
        idle_chunk_tokens=256,
        canvas_tokens=768,
        cache_bytes=768 * 2**20,
        queued_requests=256,
        queued_tokens=32_768,
        feature_tokens=768,
        adaptation_texts=400,
    ),
    "cuda": Profile(
        default_model="openai-community/gpt2-large",
        has_graphs=True,
        max_sequences=256,
        streams_per_step=16,  # writing to as many sockets takes a third of the step
        chunk_tokens=1024,
        idle_chunk_tokens=1776,
        canvas_tokens=32_768,
        cache_bytes=4 * 2**30,
        queued_requests=1024,
        queued_tokens=131_072,
        feature_tokens=8192,
        adaptation_texts=4000,
    ),
}


def parse_device(name: str) -> tuple[str, int]:
    """The kind, which is auto, cpu or cuda, and the number of a GPU."""
    if (match := re.fullmatch(r"(auto|cpu|cuda)|(cuda):(\d+)", name.strip().lower())) is None:
        raise LoadError(f"Unknown device {name!r}: use auto, cpu, cuda or cuda:N.")
    return match[1] or match[2], int(match[3] or 0)
