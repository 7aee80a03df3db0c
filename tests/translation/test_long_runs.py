"""No run of characters makes the handling of text quadratic.

At this length a quadratic pattern takes half a minute, and a linear one a fraction of a second.
"""

import time
from contextlib import contextmanager, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.errors import InputError
from twinserve_models.translation.checks.values import figures_differ
from twinserve_models.translation.protection.protector import Protector
from twinserve_models.translation.requests import (
    LIMITS,
    TranslationRequest,
    TranslationScoreRequest,
)
from twinserve_models.translation.sentences.spelling import plain_spelling
from twinserve_models.translation.sentences.splitting import Document

# What some pattern begins with, repeats or ends with.
ATOMS = [
    *" \u00a0\n\taA1.,-/\\<>[](){}«»\"'`%$@#&*_:\u00ad\u0301🎉",
    *("<b>", "</b>", "<!--", "](", "http://", "www.", "&shy;", "Mr. ", "000"),
]
atoms = st.sampled_from(ATOMS)


def long_run(unit, first="a", last="b", length=LIMITS.characters):
    return first + unit * ((length - 20) // len(unit)) + last


@contextmanager
def within(cpu_seconds):
    start = time.thread_time()
    yield
    assert time.thread_time() - start < cpu_seconds


def read(text):
    document = Document(text, "en", keep=["a b"], is_wrapped=True)
    document.rebuild([sentence.text for sentence in document.sentences], None)
    figures_differ(plain_spelling(text), "en", text, "de")


@pytest.mark.parametrize("atom", ATOMS)
def test_a_run_of_one_kind(atom):
    with within(5):
        read(long_run(atom))


@settings(max_examples=15)
@given(st.lists(atoms, min_size=2, max_size=3).map("".join), atoms, atoms)
def test_a_run_of_several_kinds(unit, first, last):
    with within(5):
        read(long_run(unit, first, last))


@pytest.mark.parametrize("unit", [" ", "\u00a0", "🎉", "<br/>"])
def test_a_run_in_each_field_of_a_request(translator, unit):
    text = long_run(unit, "« a", "b")
    with within(10):
        translator.detect(text)
        with suppress(InputError):
            translator.prepare_translation(
                TranslationRequest(text, source="en", known={"de": text})
            )
        with suppress(InputError):
            request = TranslationScoreRequest(text=text, source="en", translations={"de": text})
            translator.prepare_score(request)


def test_a_sentence_is_protected_once_for_all_targets(translator, monkeypatch):
    protect, calls = Protector.protect, []
    monkeypatch.setattr(Protector, "protect", lambda *given: calls.append(1) or protect(*given))
    translator.prepare_translation(TranslationRequest("A dog runs. It costs $5. I met Okonkwo."))
    assert len(calls) == 3
