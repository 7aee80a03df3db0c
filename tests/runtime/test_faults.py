import pytest
import torch

from twinserve_models.errors import DeviceLostError
from twinserve_models.runtime.faults import isolate

CPU = torch.device("cpu")


def test_only_the_jobs_that_raise_alone_fail():
    done = []
    errors = isolate(lambda jobs: done.extend([6 // job for job in jobs]), [2, 0, 3], CPU)
    assert done == [3, 2]
    assert [(job, type(error)) for job, error in errors.items()] == [(0, ZeroDivisionError)]


def test_an_error_that_sticks_blames_no_job(monkeypatch):
    def fail(_):
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(torch.cpu, "synchronize", fail)
    with pytest.raises(DeviceLostError, match="has to restart"):
        isolate(fail, [1, 2], CPU)
