import pytest

from stand_in_network import StandIn
from twinserve_models.translation.languages.regions import region_warning, respelt
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.requests import TranslationRequest

AMERICAN = "Color the gray center, organize your favorite catalog, and analyze canceled labor."
BRITISH = "Colour the grey centre, organise your favourite catalogue, and analyse cancelled labour."


def test_swiss_german_has_no_sharp_s_but_in_what_is_kept():
    network = StandIn(lambda text: text.replace("street of", "große Straße von"))
    translation = network.translate("street of Voß", target="de-CH", keep=["Voß"])
    assert translation.text == "grosse Strasse von Voß"


def test_british_and_american_spelling_undo_each_other():
    assert (respelt(AMERICAN, "en-GB"), respelt(BRITISH, "en_US")) == (BRITISH, AMERICAN)


@pytest.mark.parametrize(
    "text",
    [
        "Labor Day at Pearl Harbor",
        "resize the humorous meter",
        "Set {color} or `color` in color.py",
    ],
)
def test_names_codes_and_other_words_keep_their_spelling(text):
    assert respelt(text, "en-GB") == text


def test_a_text_in_the_same_language_is_respelt():
    assert StandIn().translate(AMERICAN, target="en-GB").text == BRITISH


def test_a_region_that_only_cldr_knows_is_reported():
    request = TranslationRequest("dog", source="en", targets=["fr-CA"])
    [result] = Pipeline(StandIn()).translate([request])
    assert result.warnings == ["only the figures follow fr-CA: words and spelling are plain fr"]
    assert not any(map(region_warning, ["de-DE", "cs_CZ", "de-CH", "en-GB", "de"]))
