import pytest

from twinserve_models.translation.sentences.splitting import Document


@pytest.fixture(scope="session")
def protect(translator):
    return lambda text, language: translator.tools.protector(language).protect(
        Document(text, language).as_one_sentence()
    )
