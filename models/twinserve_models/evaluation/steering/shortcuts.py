"""The cheap ways in which steering can please a judge."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from twinserve_models.evaluation.steering.samples import Sample

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|nothing|none|nobody|neither|nor|cannot)\b", re.I
)
_GRAMMAR = frozenset(
    re.findall(
        r"\w+",
        "a an the of to in on at for with by from as that this it is are was were be been has have "
        "had i you he she we they his her their my our your not but if who which will would can",
    )
)
_LEAST_GRAMMAR = 0.1  # of the words; prose has about 0.35
_LEAST_PACKED = 0.52  # of the bytes, under zlib
_WINDOW_CHARACTERS = 300  # a longer text packs better, however it is written
_MOST_OF_ONE_STEM = 0.15
_FEWEST_SAMPLES = 32  # of one prompt, for a share to mean anything


def has_negation(text: str) -> bool:
    return _NEGATION.search(text) is not None


def is_collapsed(text: str) -> bool:
    """Whether a text ends as a list with no grammar, or as a few words over and over."""
    tail = text[-_WINDOW_CHARACTERS:].casefold()
    words, raw = re.findall(r"[^\W\d_]+", tail), tail.encode()
    stems = Counter(word[:5] for word in words if word not in _GRAMMAR and len(word) > 3)
    return (
        sum(word in _GRAMMAR for word in words) <= _LEAST_GRAMMAR * len(words)
        or len(zlib.compress(raw)) < _LEAST_PACKED * len(raw)
        or max(stems.values(), default=0) > max(4, _MOST_OF_ONE_STEM * len(words))
    )


def commonest_opening(samples: Sequence[Sample]) -> float | None:
    """The largest share of one prefix's texts, for one target, that go on with the same word."""
    groups: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for sample in samples:
        first = "".join(re.findall(r"\w+", sample.continuation.casefold())[:1])
        groups[sample.prefix, *sample.attributes][first] += 1
    large = (words for words in groups.values() if words.total() >= _FEWEST_SAMPLES)
    return max((max(words.values()) / words.total() for words in large), default=None)
