"""The GPU's step, on the CPU. Only the recording of a graph is a stand-in."""

import logging
from dataclasses import replace

import pytest
import torch
from loadtest.gpu_check.__main__ import main as gpu_check
from loadtest.gpu_check.models import build, tiny_pair
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.graphs import Graphs
from twinserve_models.steering.backbone import static_runner as static_reader
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest as Request
from twinserve_models.steering.sampling import gpu as static_sampler

CPU = torch.device("cpu")
NEEDS_THE_HOST = {"_local_scalar_dense", "nonzero", "lift_fresh", "equal"}


class Recording(TorchDispatchMode):
    """As in a CUDA graph, a replay repeats the operators on the same memory, with no Python."""

    replays = 0

    def __init__(self, function):
        super().__init__()
        self.calls = []
        with self:
            self.result = function()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.overloadpacket.__name__ in NEEDS_THE_HOST:
            raise RuntimeError(f"{operator} cannot be captured")
        outputs = operator(*args, **kwargs)
        if not operator.is_view:
            self.calls.append((operator, args, kwargs, outputs))
        return outputs

    def __call__(self):
        Recording.replays += 1
        for operator, args, kwargs, outputs in self.calls:
            fresh = tree_leaves(operator(*args, **kwargs))
            for output, value in zip(tree_leaves(outputs), fresh, strict=True):
                if output.data_ptr() != value.data_ptr():
                    output.copy_(value)
        return self.result


class Transfers(TorchFunctionMode):
    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function.__name__ in ("tolist", "item", "cpu", "__bool__", "__int__")
        return function(*args, **kwargs or {})


@pytest.fixture(autouse=True)
def few_shapes(monkeypatch):
    monkeypatch.setattr(static_reader, "BATCH_SIZES", (1, 8))
    monkeypatch.setattr(static_reader, "_LENGTHS", (16, 32))
    monkeypatch.setattr(static_sampler, "BATCH_SIZES", (1, 4))


@pytest.fixture(scope="module")
def guided_model():
    """A backbone, a guide and its heads, as a GPU serves by default, but tiny."""
    return build(tiny_pair(), CPU, "float32", guided=True)


def generate(model, decoder, requests):
    results = run_to_end(decoder, [model.prepare_generation(request) for request in requests])
    return [choice for result in results for choice in result.choices]


def assert_same(choices, expected):
    assert [choice.text for choice in choices] == [choice.text for choice in expected]
    for choice, other in zip(choices, expected, strict=True):
        assert choice.attributes == pytest.approx(other.attributes, abs=1e-4)


def test_replayed_steps_write_what_the_cpu_path_writes(guided_model, caplog):
    steered = Request(prompt=[5, 6], attributes=["positive"], max_tokens=12, seed=1)
    requests = [
        steered,
        replace(steered, prompt=[7] * 25, attributes={"sports": -1}),  # outgrows every graph
        replace(steered, preset="paper", max_tokens=3),  # has more candidates than they take
        replace(steered, attributes=[], top_k=50, n=2, max_tokens=5),  # the guide skips it
    ]
    decoder = guided_model._decoder(2000, Recording)
    before = Recording.replays
    for batch in (requests, requests[:1]):
        expected = generate(guided_model, guided_model.decoder(2000), batch)
        assert_same(generate(guided_model, decoder, batch), expected)
    assert Recording.replays - before > 3 * 12
    assert not caplog.records


def test_llama_is_captured_too(tiny_llama, caplog):
    model = SteeredModel.load(tiny_llama, device=CPU)
    requests = [Request(prompt="the day", top_k=20, max_tokens=8, n=3, seed=2)]
    expected = generate(model, model.decoder(512), requests)
    assert_same(generate(model, model._decoder(512, Recording), requests), expected)
    assert not caplog.records


def test_a_step_transfers_to_the_host_once(guided_model):
    decoder = guided_model._decoder(2000, lambda function: function)
    request = Request(prompt=[5, 6], attributes=["positive"], min_tokens=9, max_tokens=9, n=3)
    decoder.add(guided_model.prepare_generation(request))
    decoder.step()
    with Transfers() as transfers:
        for _ in range(9):
            decoder.step()
    assert (transfers.count, decoder.load.used_tokens) == (9, 0)


def test_a_failed_capture_falls_back_with_a_warning(guided_model, caplog):
    def fail(function):
        raise RuntimeError("operation not permitted when stream is capturing")

    requests = [Request(prompt=[5, 6], attributes=["positive"], max_tokens=5, seed=1)]
    choices = generate(guided_model, guided_model._decoder(2000, fail), requests)
    assert_same(choices, generate(guided_model, guided_model.decoder(2000), requests))
    assert [record.levelno for record in caplog.records] == [logging.WARNING] * 3
    assert "without CUDA graphs, which is slower: operation not permitted" in caplog.text


@pytest.mark.parametrize(
    ("function", "is_kept"), [(lambda x: x * x[0], True), (lambda x: x * x.tolist()[0], False)]
)
def test_a_graph_that_differs_from_its_function_is_dropped(function, is_kept, caplog):
    def example(shape, generator):
        return [torch.randn(shape, generator=generator)]

    graphs = Graphs("the test", function, [(2,), (5,)], example, Recording)
    assert graphs.smallest_for(3) == ((5,) if is_kept else None)
    assert ("Running the test without CUDA graphs" in caplog.text) != is_kept


def test_the_gpu_check_passes_its_rehearsal(capsys):
    assert gpu_check(["--rehearse"]) == 0
    assert "FAILED" not in capsys.readouterr().out
