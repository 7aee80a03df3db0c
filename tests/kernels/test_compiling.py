import numba
import numpy as np

from twinserve_models.kernels.compiling import kernel


def test_a_kernel_is_compiled_once_and_again_if_its_cache_is_damaged(tmp_path, monkeypatch):
    def is_cached():
        @kernel
        def last_of(count):
            return np.arange(count)[-1]

        assert last_of(3) == 2
        return bool(last_of.stats.cache_hits)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [is_cached(), is_cached()] == [False, True]
    for suffix in ("nbi", "nbc"):
        next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"half")
        assert [is_cached(), is_cached()] == [False, True]
