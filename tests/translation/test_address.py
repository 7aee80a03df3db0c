"""Forms of address in the pipeline, behind a stand-in network."""

import pytest

from stand_in_network import StandIn
from twinserve_models.errors import InputError
from twinserve_models.translation.checks.address import addresses_in, usual_address

ASKED = "Do you know your way?"
WORDINGS = {"formal": "Kennen Sie Ihren Weg?", "informal": "Kennst du deinen Weg?"}


@pytest.mark.parametrize(
    ("source", "tag", "text", "found"),
    [
        ("You are late.", "de", "Sie sind spät dran.", {"formal"}),
        ("They say you are late.", "de", "Sie sagen, du bist spät dran.", {"informal"}),
        ("She is late.", "de", "Sie ist spät dran.", set()),
        ("Enter your name.", "de", "Geben Sie deinen Namen ein.", {"formal", "informal"}),
        ("Try again.", "fr", "Réessayez.", {"formal"}),
        ("I love you.", "fr", "Je t’aime.", {"informal"}),
        ("A date at Lopez?", "fr", "Y a-t-il un rendez-vous chez Lopez, sur le ton ?", set()),
        ("Choose a file.", "cs", "Vyberte soubor.", {"formal"}),
        ("Don't do it.", "fr", "Ne le faites pas.", {"formal"}),
        ("I trust you.", "cs", "Věřím ti.", {"informal"}),
        ("Have you got the books?", "cs", "Máte ty knihy?", {"formal"}),
        ("You can.", "cs", "Můžeš.", {"informal"}),
        ("Our child's delete key.", "cs", "Náš klíč delete dítěte, nejspíš.", set()),
    ],
)
def test_words_show_the_form(source, tag, text, found):
    assert addresses_in(text, tag, source, "en") == found


def test_a_file_has_a_form_only_by_a_clear_majority():
    formal, informal = ((ASKED, text) for text in WORDINGS.values())
    assert (
        usual_address([informal, informal, formal, ("Save", "Speichern")], "en", "de") == "informal"
    )
    assert usual_address([informal, formal], "en", "de") is None
    assert usual_address([], "en", "de") is None
    opening = ("Your account", "Ihr Konto")
    assert usual_address([opening, opening, informal], "en", "de") == "formal"


def test_a_short_word_that_the_source_also_has_still_counts():
    assert addresses_in("Willst du Kaffee?", "de", "Veux-tu du café ?", "fr") == {"informal"}


class Stubborn(StandIn):
    """It is formal unless an order insists."""

    def __init__(self, gives_in=True):
        super().__init__(lambda _: WORDINGS[self.form], addresses_in={"de"}, controls={"interface"})
        self.gives_in, self.orders = gives_in, []

    def tasks(self, order):
        self.orders.append(order)
        self.form = order.addresses["de"] if order.insists and self.gives_in else "formal"
        return super().tasks(order)


def test_the_other_form_is_tried_again_and_then_reported():
    translation = Stubborn().translate(ASKED, formality="informal")
    assert (translation.text, translation.problems) == (WORDINGS["informal"], [])
    translation = Stubborn(gives_in=False).translate(ASKED, formality="informal")
    assert [problem.check for problem in translation.problems] == ["formality"]
    assert translation.confidence < 0.2


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, {}),
        ({"interface": True}, {"de": "formal"}),
        ({"interface": True, "usual_addresses": {"de": "informal"}}, {"de": "informal"}),
        ({"formality": "formal", "usual_addresses": {"de": "informal"}}, {"de": "formal"}),
    ],
)
def test_the_request_wins_over_the_file_and_the_file_over_the_default(options, wanted):
    network = Stubborn()
    network.translate(ASKED, **options)
    assert network.orders[0].addresses == wanted


def test_a_network_that_cannot_choose_refuses_the_option_and_ignores_a_files_form():
    network = StandIn(lambda _: WORDINGS["formal"])
    with pytest.raises(InputError, match="stand-in does not support formality in de") as refusal:
        network.translate(ASKED, formality="informal")
    assert refusal.value.param == "formality"
    with pytest.raises(InputError, match="stand-in does not support interface"):
        network.translate(ASKED, interface=True)
    assert not network.translate(
        ASKED, is_message=True, usual_addresses={"de": "informal"}
    ).problems
