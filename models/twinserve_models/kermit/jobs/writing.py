"""From the pipeline's order to the canvases that write it, and from those to its outputs."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import zip_longest

import torch

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.jobs.confidence import Features, confidence, describe, describe_wording
from twinserve_models.kermit.jobs.phrases import (
    Phrase,
    doubling_pieces,
    make_phrase,
    orders,
    partial_phrases,
    positional_phrases,
    with_terms,
)
from twinserve_models.kermit.jobs.rendering import by_mark, spell
from twinserve_models.kermit.network.canvas import LINKS, Segment
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import ADDRESS_TAGS, NO_TAG, Tag
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES, count_tags
from twinserve_models.translation.checks.address import says_you
from twinserve_models.translation.network import Order, Output
from twinserve_models.translation.sentences.pairs import Likeness
from twinserve_models.translation.sentences.spelling import words_of
from twinserve_models.translation.validation import check_given_tokens

_BEAMS = 3
_MAX_SEGMENTS = 4  # as in training
_MAX_KNOWN_TOKENS = 160
_PARALLEL_ROUNDS = 7


@dataclass
class Candidate(Output):
    """With what training needs to fit the confidence."""

    _: KW_ONLY
    draft: Draft
    segment: int
    features: Features


class Writing(Beam):
    """One canvas: the sources, and some targets, each with its given phrases in one order."""

    def __init__(
        self,
        model: Kermit,
        order: Order,
        sources: Sequence[Segment],
        phrases: Mapping[str, Sequence[Phrase]],
    ) -> None:
        request, tokens = order.request, sources[0].tokens
        is_parallel = request.decoding == "parallel"
        draft = Draft([*sources], decoding=request.decoding, temperature=request.temperature)
        super().__init__(draft, (request.beams or _BEAMS) if is_parallel else 1)
        self._model, self._source, self._phrases = model, order.source, phrases
        words = [word for word in order.source.words if len(word) > 3]
        self._may_repeat = len(set(words)) < len(words)  # then a given word may fairly come twice
        draft.history = [] if request.trace else None
        if model.spare_rounds is not None and is_parallel:
            draft.max_rounds = len(tokens).bit_length() + model.spare_rounds
        placeholders = [token.piece for token in tokens if token.piece in PLACEHOLDER_PIECES]
        for language, own in phrases.items():
            draft.add_target(
                model.languages.index(language),
                max_tokens=2 * len(tokens) + 10,
                phrases=[phrase.tokens for phrase in own],
                placeholders=placeholders,
                banned_pieces=() if self._may_repeat else doubling_pieces(model.vocabulary, own),
                tags=sources[0].tags | _address_tag(order, language),
                insists=order.insists,
            )
        given = sum(len(phrase.tokens) for own in phrases.values() for phrase in own)
        check_given_tokens(len(tokens) + given, "glossary" if order.terms else "partial")
        # The finished canvases' tokens; more where it takes a round for each of them.
        written = len(tokens) * len(phrases)
        slowness = 1 if is_parallel else max(1, written // _PARALLEL_ROUNDS)
        self.cost = (draft.size + written) * slowness * self.width

    @property
    def rounds(self) -> int:
        return self.draft.rounds

    def outputs(self) -> list[Candidate]:
        return list(map(self._candidate, self._phrases, self.draft.targets))

    def _candidate(self, language: str, segment: int) -> Candidate:
        draft, source, phrases = self.draft, self._source, self._phrases[language]
        vocabulary, may_repeat = self._model.vocabulary, self._may_repeat
        trace = [spell(vocabulary, s[segment], phrases, may_repeat) for s in draft.history or ()]
        if phrases:
            text = spell(vocabulary, draft.written(segment), phrases, may_repeat)
        else:
            text = vocabulary.decode(draft.canvas[segment].tokens)
        target, source_tokens = draft.targets[segment], len(draft.canvas[0].tokens)
        given = by_mark(phrases)
        words = words_of(" ".join([text, *given.values()]))
        features = (
            describe(source, source_tokens, target.token_logprobs, target.empty_logprobs)
            | describe_wording(source, words, len(target.phrase))
            | {"rating": target.rating}
        )
        return Candidate(
            language,
            text,
            confidence(features, self._model.confidence_weights.get("translation")),
            given=given,
            carried="".join(phrase.marks for phrase in phrases),
            trace=trace,
            draft=draft,
            segment=segment,
            features=features,
        )


def _address_tag(order: Order, language: str) -> Tag:
    """The informal tag would turn some statements and labels into orders.

    So a source with no `you` gets it only on a second try, once its translation has proved formal.
    """
    address, source = order.addresses.get(language), order.source
    can_wait = address == "informal" and not order.insists and order.request.decoding == "parallel"
    if address is None or (can_wait and not says_you(source.text, source.language)):
        return NO_TAG
    return ADDRESS_TAGS[address]


def writings(model: Kermit, likeness: Likeness, order: Order) -> Iterator[Writing]:
    """Targets share a canvas as far as it has room. Each order of given phrases has its own."""
    vocabulary, source = model.vocabulary, order.source
    links = {term.offsets: index % LINKS + 1 for index, term in enumerate(order.terms)}
    terms = {
        term.offsets: make_phrase(vocabulary, term.translation, links[term.offsets])
        for term in order.terms
    }
    tokens = vocabulary.encode_linked(source.text, links)
    if terms:
        # A network that sees the source's term writes its own word for it beside the given one.
        tokens = with_terms(tokens, (phrase.tokens for phrase in terms.values()))
    domain = Tag.INTERFACE if order.request.is_interface and "interface" in model.tags else NO_TAG
    sources = [Segment(model.languages.index(source.language), tokens, False, domain)]
    if "counts" in model.tags:
        figures = {mark: each.text for mark, each in source.hidden.items() if not each.ending}
        sources[0].counts = count_tags(source.text, figures)
    for language, text in order.known.items():
        known = vocabulary.encode(text)
        if len(known) <= _MAX_KNOWN_TOKENS and len(sources) < _MAX_SEGMENTS - 1:
            sources.append(Segment(model.languages.index(language), known, False, domain))

    def choices(language: str) -> list[list[Phrase]]:
        if words := order.partial.get(language):
            given = partial_phrases(vocabulary, words, source)
        else:
            given = positional_phrases(vocabulary, source)
        found = orders(likeness, source.text, terms, given)
        return found[:1] * order.request.n if seeds else found

    seeds = random.Random(order.seed) if order.request.decoding == "sample" else None
    room = _MAX_SEGMENTS - len(sources)
    for start in range(0, len(order.targets), room):
        targets = order.targets[start : start + room]
        for choice in zip_longest(*map(choices, targets)):
            phrases = {t: own for t, own in zip(targets, choice, strict=True) if own is not None}
            writing = Writing(model, order, sources, phrases)
            if seeds:
                writing.draft.generator = torch.Generator().manual_seed(seeds.getrandbits(63))
            yield writing
