import numpy as np
import pytest

from twinserve_models.runtime import cache

ARRAYS = {"weights": np.arange(12, dtype=np.int8).reshape(3, 4), "file": np.ones(2, np.float16)}


@pytest.fixture
def fetch(monkeypatch, tmp_path):
    """Gets ARRAYS through the cache, and says whether they had to be computed."""
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")

    def fetch(*inputs):
        computed = []
        arrays = cache.cached_arrays("test", inputs, lambda: computed.append(1) or ARRAYS)
        assert list(arrays) == list(ARRAYS)
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
            assert computed or array.ctypes.data % 64 == 0
        return bool(computed)

    return fetch


def test_arrays_are_computed_once_for_the_same_inputs(fetch, tmp_path):
    (code := tmp_path / "code.py").write_text("old")
    assert [fetch("a", code), fetch("a", code), fetch("ao", "ld")] == [True, False, True]
    code.write_text("new")
    assert fetch("a", code)


def test_no_damage_gives_a_wrong_array(fetch):
    fetch()
    [path] = cache.FOLDER.glob("test/*")
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        fetch()
    path.write_bytes(whole[:-30])
    assert [fetch(), fetch()] == [True, False]


def test_a_cache_that_cannot_be_written_costs_only_time(fetch):
    cache.FOLDER.touch()
    assert [fetch(), fetch()] == [True, True]


def test_the_cache_does_not_grow_for_ever(fetch, monkeypatch):
    fetch()
    [path] = cache.FOLDER.glob("test/*")
    monkeypatch.setattr(cache, "_KEPT_BYTES", 7 * path.stat().st_size)
    for number in range(12):
        fetch(str(number))
    assert len(list(cache.FOLDER.glob("test/*"))) == 8
