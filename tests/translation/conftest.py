import pytest

from twinserve_models.kermit.jobs.tools import TextTools
from twinserve_models.translation.sentences.splitting import Document


@pytest.fixture(scope="session")
def protect(translator):
    protectors = TextTools(translator.model).protectors
    return lambda text, language: protectors[language].protect(
        Document(text, language).as_one_sentence()
    )
