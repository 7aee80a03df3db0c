"""Telling a job's fault from its batch's, and both from the device's."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from twinserve_models.errors import DeviceLostError

JobT = TypeVar("JobT")


def isolate(
    run: Callable[[Sequence[JobT]], object], jobs: Sequence[JobT], device: torch.device
) -> dict[JobT, Exception]:
    """Run `jobs` together. If that raises, run each alone, and return the errors of the guilty.

    A call of `run` that raises must leave its jobs fit to be run again.
    """
    try:
        run(jobs)
        return {}
    except Exception as error:
        require_alive(device)
        if len(jobs) == 1:
            return {jobs[0]: error}
    # Outside the handler, whose traceback would hold on to the batch's memory.
    return {job: error for alone in jobs for job, error in isolate(run, [alone], device).items()}


def require_alive(device: torch.device) -> None:
    """After an illegal access or a failed assertion, every call of CUDA fails, even this one."""
    try:
        torch.get_device_module(device).synchronize(device)
    except RuntimeError as error:
        raise DeviceLostError(f"{device} is lost, and the process has to restart.") from error
