"""The tags of training examples, and finding the rare rows that teach them."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence

from twinserve_models.data.corpus import Corpus, Row, languages_of
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import ADDRESS_TAGS, NO_TAG, Skill, Tag, count_tag
from twinserve_models.training.translator.addresses import czech, german
from twinserve_models.training.translator.addresses.french import French
from twinserve_models.training.translator.addresses.words import Unsure
from twinserve_models.training.translator.augmentation import Sentences, first_count
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.translation.checks.address import (
    addresses_in,
    has_forms_of_address,
    has_other_address,
    says_you,
)
from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.requests import Address

# The other examples go without, so that the network still has a default.
_TAGGED_SHARE, _INTERFACE_SHARE = 0.4, 0.92
_INFORMAL_SHARE = 0.62  # of the tagged: there is more to learn
_IDLE_SHARE = 0.3  # of sentences that address nobody, which a tag must leave alone
_COUNT_CHARACTERS, _ADDRESS_CHARACTERS = 80, 110  # a longer row teaches no more, and costs more
_LEAD = re.compile(r"(?i)(?:please,? )?(\w*)")


def skills_taught(corpora: Sequence[Corpus], recipe: Recipe) -> dict[Skill, list[str]]:
    """Each with its languages."""
    languages = languages_of(corpus for corpus in corpora if corpus.rows.languages[1:])
    taught: dict[Skill, list[str]] = {
        "formality": list(filter(has_forms_of_address, languages)) if recipe.address_share else [],
        "interface": languages_of(corpus for corpus in corpora if corpus.interface),
        "counts": languages if recipe.count_share else [],
    }
    return {skill: own for skill, own in taught.items() if own}


class Tagger:
    def __init__(self, model: Kermit, corpora: Sequence[Corpus], sample: Sequence[Row]) -> None:
        self._addressed = model.tags.get("formality", [])
        self._has_interface = "interface" in model.tags
        self._is_interface_known = any(corpus.interface for corpus in corpora)
        sample = [row for row in sample if "en" in row] if self._addressed else []
        french = French(
            (row["fr"][0] for row in sample if "fr" in row), model.lexicon.counts.get("fr", {})
        )
        self._czech_words = model.lexicon.counts.get("cs", {}).keys()
        self._rewrites: dict[tuple[str, Address], Callable[[str, str], str]] = {
            ("de", "informal"): german.informal,
            ("fr", "informal"): lambda text, _: french.informal(text),
            ("cs", "informal"): lambda text, _: czech.informal(text),
            ("cs", "formal"): self._formal_czech,
        }
        self._order_verbs = self._learn_order_verbs(sample)

    def domain(self, corpus: Corpus, rng: random.Random) -> Tag:
        """Corpora that say nothing, such as a user's own, are learnt with the tag and without."""
        share = _INTERFACE_SHARE * corpus.interface if self._is_interface_known else 0.5
        return Tag.INTERFACE if self._has_interface and rng.random() < share else NO_TAG

    def addresses_someone(self, row: Row) -> bool:
        return any(says_you(row[key][0], key) for key in self._addressed if key in row)

    def teaches_address(self, row: Row, is_order: bool) -> bool:
        english = row["en"][0] if "en" in row else ""
        if len(english) > _ADDRESS_CHARACTERS or (is_order and says_you(english, "en")):
            return False
        firsts = {key: texts[0] for key, texts in row.items()}
        return self.addresses_someone(row) or bool(self._czech_order(firsts))

    def idle_addresses(
        self, sentences: Sentences, sources: int, rng: random.Random
    ) -> dict[str, Tag]:
        """By language, now and then, tags that must change nothing."""
        if rng.random() < _IDLE_SHARE and self._addresses_nobody(sentences):
            return {
                key: ADDRESS_TAGS[_any_address(rng)] for key in self._targets(sentences, sources)
            }
        return {}

    def with_addresses(
        self, sentences: Sentences, sources: int, is_sought: bool, rng: random.Random
    ) -> tuple[Sentences, dict[str, Tag]]:
        """Some targets change their form. By language, the tags that say how each addresses."""
        sentences, tags = dict(sentences), {}
        is_tagged = is_sought or rng.random() < _TAGGED_SHARE
        for key in self._targets(sentences, sources) if is_tagged else ():
            found = _addresses(sentences, key)
            if key == "cs" and self._czech_order(sentences):
                found.add("informal")
            if len(found) == 1:
                wanted = _any_address(rng)
                if wanted not in found and (text := self._rewritten(sentences, key, wanted)):
                    sentences[key], found = text, {wanted}
                tags[key] = ADDRESS_TAGS[found.pop()]
        return sentences, tags

    def _targets(self, sentences: Sentences, sources: int) -> list[str]:
        return [key for key in list(sentences)[sources:] if key in self._addressed]

    def _rewritten(self, sentences: Sentences, key: str, wanted: Address) -> str | None:
        """If it can be rewritten whole."""
        if "en" not in sentences or (key, wanted) not in self._rewrites:
            return None
        try:
            text = self._rewrites[key, wanted](sentences[key], sentences["en"])
        except Unsure:
            return None
        return None if has_other_address(wanted, text, key, sentences["en"], "en") else text

    def _czech_order(self, sentences: Sentences) -> str | None:
        """The formal wording of an informal order, which has no word that the check knows."""
        if "cs" in sentences and _lead(sentences.get("en", "")) in self._order_verbs:
            return czech.formal_order(sentences["cs"], self._czech_words)
        return None

    def _formal_czech(self, text: str, english: str) -> str:
        if order := self._czech_order({"en": english, "cs": text}):
            return order
        clauses = re.split(r"[,.!?;:] |\b(?:and|so|just) ", english)
        has_order = english[-1] != "?" and any(_lead(c) in self._order_verbs for c in clauses)
        if has_order or re.search(r"(?i)\bth[eo]se\b", english):  # they are also `ty` and `ti`
            raise Unsure
        return czech.formal(text)

    def _addresses_nobody(self, sentences: Sentences) -> bool:
        """An informal order has no sign but its English verb. A label is no order."""
        if (english := sentences.get("en")) is None:
            return False
        may_order = english[-1] in ".!" and _lead(english) in self._order_verbs
        return not (may_order or any(says_you(text, key) for key, text in sentences.items()))

    def _learn_order_verbs(self, sample: Sequence[Row]) -> set[str]:
        """The English words that often open a sentence whose translation alone says `you`."""
        rows = [row for row in sample if not says_you(row["en"][0], "en")]
        leads = Counter(_lead(row["en"][0]) for row in rows)
        orders = Counter(_lead(row["en"][0]) for row in rows if self.addresses_someone(row))
        return {word for word, count in orders.items() if count >= 0.1 * leads[word]}


def has_count(row: Row, wanted: Tag) -> bool:
    """Whether it is short and counts something, in a language in which that matters."""
    key, [text, *_] = next(iter(row.items()))
    is_useful = len(text) <= _COUNT_CHARACTERS and len(for_counts(row)) > 1
    return is_useful and count_tag(first_count(text, key)) == wanted


def for_counts(row: Row) -> list[str]:
    """Its first language, and those that have a plural form for a few."""
    first, *others = row
    locales = {key: language_of(key).locale for key in others}
    return [first, *(key for key, own in locales.items() if own and "few" in own.plural_form.tags)]


def _any_address(rng: random.Random) -> Address:
    return "informal" if rng.random() < _INFORMAL_SHARE else "formal"


def _addresses(sentences: Sentences, key: str) -> set[Address]:
    source = "en" if "en" in sentences else next(iter(sentences))
    return addresses_in(sentences[key], key, sentences[source], source)


def _lead(english: str) -> str:
    return found[1].lower() if (found := _LEAD.match(english)) else ""
