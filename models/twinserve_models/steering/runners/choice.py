"""Which runner serves: decided once, when a decoder is made."""

from twinserve_models.runtime.faults import require_alive
from twinserve_models.runtime.graphs import capture_for, fall_back
from twinserve_models.runtime.profiles import Profile
from twinserve_models.steering.runners.eager import EagerRunner
from twinserve_models.steering.runners.interface import Parts, Runner
from twinserve_models.steering.sampling.reference import ReferenceSampler


def choose_runner(parts: Parts, limits: Profile) -> tuple[Runner, str | None]:
    """The device's fast runner; or the reference, and why the fast one could not be used."""
    if not limits.has_graphs:
        return eager_runner(parts), None
    device = parts.attributes.device
    try:
        # Imported late, because only builds of torch for CUDA bring Triton.
        from twinserve_models.steering.runners.captured import CapturedRunner
        from twinserve_models.steering.runners.check import check_against_reference

        runner = CapturedRunner(parts, limits.max_rows, capture_for(device))
        check_against_reference(runner, parts)
    except Exception as error:
        cause = fall_back(parts.backbones[0].name, error)
        require_alive(device)
        return eager_runner(parts), cause
    return runner, None


def eager_runner(parts: Parts) -> Runner:
    if parts.attributes.device.type != "cpu":
        return EagerRunner(parts, ReferenceSampler(parts.attributes, parts.lanes, parts.kinds))
    # Imported late, because a GPU needs neither the kernels nor numba.
    from twinserve_models.steering.sampling.cpu import KernelSampler

    return EagerRunner(parts, KernelSampler(parts.attributes, parts.lanes, parts.kinds))
