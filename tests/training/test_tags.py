import random
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
import torch

from training.test_translator import CPU, FORMAT_1, RECIPE, corpora
from twinserve_models.data.corpus import Corpus, merge_rows
from twinserve_models.kermit.network.canvas import Segment, pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import Tag, count_tag
from twinserve_models.training.translator.addresses import czech, german
from twinserve_models.training.translator.addresses.french import French
from twinserve_models.training.translator.addresses.words import Unsure
from twinserve_models.training.translator.batches import Batches
from twinserve_models.training.translator.examples import Examples
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.run import open_run
from twinserve_models.training.translator.start import grown_model, new_model

TAGGING = replace(RECIPE, address_share=0.4, count_share=0.4)
ROWS = [
    {"en": "You have a dog.", "de": "Sie haben einen Hund.", "cs": "Máte psa."},
    {"en": "I see three cars.", "de": "Ich sehe drei Autos.", "cs": "Vidím tři auta."},
    {"en": "I see 7 cars.", "de": "Ich sehe 7 Autos.", "cs": "Vidím 7 aut."},
]


@pytest.mark.parametrize(
    ("english", "formal", "informal"),
    [
        ("Enter your name.", "Geben Sie Ihren Namen ein.", "Gib deinen Namen ein."),
        ("Do you know it?", "Wissen Sie es?", "Weißt du es?"),
        ("It helps if you wait.", "Es hilft, wenn Sie warten.", "Es hilft, wenn du wartest."),
        ("It is for you.", "Es ist für Sie.", "Es ist für dich."),
        ("Please log in.", "Bitte melden Sie sich an.", "Bitte melde dich an."),
    ],
)
def test_german_becomes_informal(english, formal, informal):
    assert german.informal(formal, english) == informal


@pytest.mark.parametrize(
    ("english", "text"), [("We call you.", "Wir rufen Sie an."), ("They run.", "Sie laufen.")]
)
def test_german_gives_up_where_it_is_unsure(english, text):
    with pytest.raises(Unsure):
        german.informal(text, english)


@pytest.mark.parametrize(
    ("formal", "informal"),
    [
        ("Veuillez saisir votre clé.", "Saisis ta clé."),
        ("Voulez-vous acheter vos billets ?", "Veux-tu acheter tes billets ?"),
        ("Vous achetez pour vous.", "Tu achètes pour toi."),
        ("Ne vous inquiétez pas.", "Ne t'inquiète pas."),
    ],
)
def test_french_becomes_informal(formal, informal):
    counts = dict.fromkeys(["saisissez", "acheter", "achète", "inquiéter", "inquiète"], 9)
    assert French(["la clé"], counts).informal(formal) == informal


@pytest.mark.parametrize(
    ("formal", "informal"),
    [("Máte váš klíč?", "Máš tvůj klíč?"), ("Proč jste se ptal?", "Proč ses ptal?")],
)
def test_czech_goes_both_ways(formal, informal):
    assert (czech.informal(formal), czech.formal(informal)) == (informal, formal)


@pytest.mark.parametrize(
    ("order", "formal"),
    [
        ("Prosím, najdi tvůj klíč.", "Prosím, najděte váš klíč."),
        ("Nezkus to!", "Nezkuste to!"),
        ("Zkus to a najdi ho.", None),
        ("Tom spí.", None),
    ],
)
def test_a_czech_order_becomes_formal_only_where_that_is_sure(order, formal):
    assert czech.formal_order(order, {"najděte", "zkuste"}) == formal


def test_french_gives_up_on_an_irregular_verb_after_veuillez():
    with pytest.raises(Unsure):
        French([], Kermit.load(FORMAT_1).lexicon.counts["en"]).informal("Veuillez attendre.")


def test_a_count_is_tagged_by_the_form_that_it_takes():
    figures = "1", "3", "0", "22", "1,000", "2.5", "$3", "3:30", "2019"
    assert list(map(count_tag, figures)) == [
        *(Tag.ONE, Tag.TWO_TO_FOUR, *[Tag.MORE_OR_NONE] * 3, Tag.FRACTION, 0, 0, 0)
    ]


def test_each_tag_says_what_its_example_shows():
    data = [Corpus("toy", 1.0, merge_rows([ROWS]), [], interface=True)]
    model, rng = new_model(data, TAGGING), random.Random(0)
    assert model.tags["formality"] == ["de", "cs"]
    examples, seen = Examples(Mix(data, 0), data[0].rows, model, TAGGING), set()
    for segments in (examples.draw(rng).segments for _ in range(300)):
        czech_text = "".join(model.vocabulary.decode(s.tokens) for s in segments if s.language == 2)
        for segment in segments:
            text = model.vocabulary.decode(segment.tokens)
            assert segment.is_open or not segment.tags & (Tag.FORMAL | Tag.INFORMAL)
            if text.startswith(("Du hast", "Máš")):
                assert Tag.INFORMAL in segment.tags
            if text.startswith(("Sie haben", "Máte")):
                assert Tag.INFORMAL not in segment.tags
            if czech_text.endswith((" aut.", " auta.")):
                wanted = Tag.TWO_TO_FOUR if "auta" in czech_text else Tag.MORE_OR_NONE
                assert set(segment.counts.values()) <= {wanted}
            seen.update(*segment.counts.values(), segment.tags)
    assert seen == set(Tag) - {Tag.ONE, Tag.FRACTION}


def test_a_batch_has_the_tags_that_decoding_would_pack():
    data = [Corpus("toy", 1.0, merge_rows([ROWS]), [], interface=True)]
    examples = Examples(Mix(data, 0), data[0].rows, new_model(data, TAGGING), TAGGING)
    for seed in range(20):
        example = examples.draw(random.Random(seed))
        batches = Batches(lambda _, e=example: e, TAGGING, 1, is_fixed=False, is_single=False)
        piece, _, _, language, *_, tags = batches[0].grid[:, 0].tolist()
        packed = pack([example.segments], CPU).tokens
        wanted = (each[0].tolist() for each in (packed.piece, packed.language, packed.tags))
        assert set(zip(piece, language, tags, strict=True)) <= set(zip(*wanted, strict=True))


def test_new_tags_change_nothing_until_they_are_trained_and_are_saved(tmp_path):
    old = Kermit.load(FORMAT_1)
    grown_model(old, corpora("en", "de"), TAGGING).save(tmp_path)
    model = Kermit.load(tmp_path)
    assert (old.tags, model.tags) == ({}, {"formality": ["de"], "counts": ["en", "de"]})
    source = Segment(0, old.vocabulary.encode("dog runs"), False)
    canvases = pack([[source, Segment(1, [], True, Tag.INFORMAL)]], CPU)
    torch.testing.assert_close(model.network(canvases), old.network(canvases), atol=0.02, rtol=0)


def test_a_run_ends_by_the_clock(tmp_path):
    trainer = open_run(corpora("en", "de"), replace(RECIPE, steps=10**9), tmp_path, None, CPU)
    reports = []
    assert trainer.run(reports.append, until=datetime.now() + timedelta(seconds=1))
    assert reports[-1].share_done == 1
