import pytest
import torch

from twinserve_models.kermit.requests import TranslationRequest
from twinserve_models.kermit.translator import Translator


@pytest.fixture(scope="session")
def translator():
    return Translator.load(device=torch.device("cpu"), precision="float32")


@pytest.fixture(scope="session")
def translate(translator):
    """Texts by language. The source is English unless given."""

    def run(text, source="en", **options):
        [result] = translator.translate([TranslationRequest(text=text, source=source, **options)])
        return {language: each.text for language, each in result.translations.items()}

    return run
