"""A stand-in for CUDA's capture of a graph, which works on a CPU."""

from functools import partial
from unittest.mock import patch

from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves
from triton.runtime.interpreter import InterpretedFunction

NEEDS_THE_HOST = {"_local_scalar_dense", "nonzero", "lift_fresh", "equal"}


class Recording(TorchDispatchMode):
    """As in a graph, a replay repeats the operators and the Triton kernels on the same memory,
    with no Python between them. It records at its first call, as most shapes are never used."""

    def __init__(self, function):
        super().__init__()
        self._function = function
        self._calls = []

    def __call__(self):
        if self._calls:
            for call in self._calls:
                call()
            return
        run = InterpretedFunction.run

        def launch(*args, **kwargs):
            self._calls.append(partial(run, *args, **kwargs))
            with _disable_current_modes():
                self._calls[-1]()

        with patch.object(InterpretedFunction, "run", launch), self:
            self._function()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        # In inference mode, operators come here before they are taken apart.
        with self:
            parts = operator.decompose(*args, **kwargs)
        if parts is not NotImplemented:
            return parts
        if operator.overloadpacket.__name__ in NEEDS_THE_HOST:
            raise RuntimeError(f"{operator} cannot be captured")
        outputs = operator(*args, **kwargs)
        if not operator.is_view:
            self._calls.append(partial(_repeat, operator, args, kwargs, outputs))
        return outputs


def _repeat(operator, args, kwargs, outputs):
    for output, value in zip(*map(tree_leaves, (outputs, operator(*args, **kwargs))), strict=True):
        if output.data_ptr() != value.data_ptr():
            output.copy_(value)
