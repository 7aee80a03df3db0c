"""What each control does to BLEU when it is fed from the references, and whether it is obeyed."""

import random
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from sacrebleu import BLEU

from twinserve_models.data.alignment import Aligner
from twinserve_models.evaluation.translation.cases import Case, target_languages
from twinserve_models.evaluation.translation.quality import Line
from twinserve_models.kermit.translator import Translator
from twinserve_models.metrics.bleu import corpus_score
from twinserve_models.translation.sentences.spelling import WORD


class _Control(NamedTuple):
    options: dict[str, Any]
    required: list[str]  # words that the output must hold


def controls(translator: Translator, cases: Sequence[Case]) -> Iterator[Line]:
    aligner = Aligner([{case.source: [case.text], **case.references} for case in cases])
    for language in target_languages(cases):
        held = [case for case in cases if language in case.references]
        yield from _for_language(translator, held, language, aligner)


def _for_language(
    translator: Translator, cases: Sequence[Case], language: str, aligner: Aligner
) -> Iterator[Line]:
    rng = random.Random(0)
    terms = [_term(case, language, aligner, rng) for case in cases]

    def translate(chosen: Sequence[_Control]) -> list[str]:
        pairs = zip(cases, chosen, strict=True)
        requests = [case.request(targets=[language], **control.options) for case, control in pairs]
        return [result.translations[language].text for result in translator.translate(requests)]

    fed = {
        "none": [_Control({}, []) for _ in cases],
        "glossary": [_glossary(term, language) for term in terms],
        "partial": [_partial(case, language, rng) for case in cases],
        "known": [_known(case, language) for case in cases],
        "keep": [_keep(case, language) for case in cases],
    }
    outputs = {name: translate(chosen) for name, chosen in fed.items()}

    # Where the model finds the reference's word by itself, demand another term's word instead.
    words = [word for term in terms for word in term.values()]
    swaps = [
        {key: rng.choice([other for other in words if other != word] or [word])}
        if WORD.findall(text).count(word) == 1
        else {}
        for term, text in zip(terms, outputs["none"], strict=True)
        for key, word in term.items() or [("", "")]
    ]
    swapped = translate([_glossary(swap, language) for swap in swaps])
    stays = [
        term[key] in WORD.findall(text)
        for term, swap, text in zip(terms, swaps, swapped, strict=True)
        for key in swap
    ]

    for name, chosen in fed.items():
        used = [(c, text) for c, text in zip(chosen, outputs[name], strict=True) if c.options]
        line: Line = {
            "direction": f"{cases[0].source}-{language}",
            "control": name,
            "sentences fed": len(used),
            "BLEU": corpus_score(BLEU(), outputs[name], [c.references[language] for c in cases]),
        }
        if held := [all(word in text for word in c.required) for c, text in used if c.required]:
            line["obeyed %"] = 100 * fmean(held)
        if name == "glossary" and stays:
            line["own word stays %"] = 100 * fmean(stays)
        yield line


def _term(case: Case, language: str, aligner: Aligner, rng: random.Random) -> dict[str, str]:
    """One content word of the source with its counterpart in the reference, if there is any."""
    words = WORD.findall(case.text)
    terms = [w for w in words if aligner.is_term(case.source, w) and words.count(w) == 1]
    rng.shuffle(terms)
    for term in terms:
        match = aligner.find(term, case.source, case.references[language][0], language)
        # On so few rows, "brown" can point to "Hund". That must point back, and not to "dog".
        back = match and aligner.find(match[0], language, case.text, case.source)
        if match and back and back[0] == term:
            return {term: match[0]}
    return {}


def _glossary(term: dict[str, str], language: str) -> _Control:
    return _Control({"glossary": {language: term}} if term else {}, list(term.values()))


def _partial(case: Case, language: str, rng: random.Random) -> _Control:
    """Two of the reference's longer words."""
    words = [word for word in case.references[language][0].split() if word.isalpha() and word[3:]]
    chosen = [words[i] for i in sorted(rng.sample(range(len(words)), min(2, len(words))))]
    return _Control({"partial": {language: " ".join(chosen)}} if chosen else {}, chosen)


def _known(case: Case, language: str) -> _Control:
    known = {key: texts[0] for key, texts in case.references.items() if key != language}
    return _Control({"known": known} if known else {}, [])


def _keep(case: Case, language: str) -> _Control:
    """The longer words that the reference carries over unchanged."""
    reference = WORD.findall(case.references[language][0])
    shared = [word for word in WORD.findall(case.text) if word in reference and word[3:]]
    return _Control({"keep": shared} if shared else {}, shared)
