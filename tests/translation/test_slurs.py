import pytest

from stand_in_network import StandIn
from twinserve_models.translation.checks.slurs import adds_slur, without_slurs


def test_a_sentence_that_would_gain_a_slur_is_left_and_reported():
    network = StandIn(lambda text: text.replace("Wed", "Pédé").replace("Hello", "Salut"))
    translation = network.translate("Hello {name}. Wed.", target="fr")
    assert translation.text == "Salut {name}. Wed."
    assert [(each.check, each.sentence) for each in translation.problems] == [("slur", "Wed.")]


def test_a_slur_may_translate_a_slur():
    network = StandIn(lambda _: "Il a dit pédé.")
    assert network.translate("He said faggot.", target="fr").text == "Il a dit pédé."


@pytest.mark.parametrize(
    ("text", "language"),
    [("Le train a du retard.", "fr"), ("Le pédagogue députe.", "fr"), ("Spices of Niger", "en")],
)
def test_only_whole_words_of_the_targets_own_count(text, language):
    assert not adds_slur("", "de", text, language)


def test_a_sample_has_dots_for_one():
    assert without_slurs("Un pédé court.", "fr") == "Un … court."
