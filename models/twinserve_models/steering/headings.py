"""The heading that the backbone reads before a prompt, which tells it a text's descriptions.

A head can only choose among a step's likeliest words, and those of a rare subject are seldom
there. A bonus would force them in anywhere; after a heading, they are likely where they fit.
"""

from collections.abc import Mapping

from twinserve_models.steering.requests import ABOUT

_LEAST_STRENGTH = 0.5  # a heading cannot be turned down


def headlined(strengths: Mapping[str, float]) -> list[str]:
    return [
        name.removeprefix(ABOUT)
        for name, strength in strengths.items()
        if name.startswith(ABOUT) and strength >= _LEAST_STRENGTH
    ]


def heading(strengths: Mapping[str, float]) -> str:
    """An example sentence stands as it is, so that the model takes up its manner."""
    texts = headlined(strengths)
    sentences = [text for text in texts if text.endswith((".", "!", "?"))]
    subjects = " and ".join(text for text in texts if text not in sentences)
    lines = [f"On the subject of {subjects}", *sentences] if subjects else sentences
    return "".join(f"{line}\n\n" for line in lines)
