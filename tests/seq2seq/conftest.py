import pytest

import tiny_translators


@pytest.fixture
def own_cache(tmp_path):
    with tiny_translators.cache_in(tmp_path):
        yield tmp_path / "twinserve"


@pytest.fixture
def marian(tmp_path):
    return tiny_translators.marian(tmp_path / "opus-mt-en-es")
