"""Batches of partial canvases, the loss on them, and the CPU's faster ways to its gradient."""

import math
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.kermit.network.canvas import (
    PackedCanvases,
    PackedTokens,
    Segment,
    Token,
    pack,
)
from twinserve_models.kermit.network.network import Network, NetworkShape
from twinserve_models.kermit.network.tree import tree_weights
from twinserve_models.kernels import int8
from twinserve_models.training.translator.attention_kernel import span_attention
from twinserve_models.training.translator.batches import Batches
from twinserve_models.training.translator.canvases_kernel import NEAREST, Batch, write_example
from twinserve_models.training.translator.examples import Example
from twinserve_models.training.translator.loss import insertion_loss
from twinserve_models.training.translator.products_kernel import Int8Products
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.shortlists import Shortlister

SHAPE = NetworkShape(layers=2, width=128, heads=2, hidden=16, sources_read_targets=False)
PIECES = 200


def example(*lengths, sources=1):
    """No piece comes twice, and each target's first token is given."""
    pieces = iter(range(2, PIECES))
    segments = [
        Segment(number, [Token(next(pieces), n % 3) for n in range(length)], number >= sources)
        for number, length in enumerate(lengths)
    ]
    return Example(segments, [{0} for _ in segments])


def batch_of(drawn, tokens=100, number=0, is_fixed=False, is_single=False):
    return Batches(lambda _: drawn, Recipe(), tokens, is_fixed=is_fixed, is_single=is_single)[
        number
    ]


def tensors(batch):
    return [*map(torch.from_numpy, batch)]


def canvases_of(batch):
    """Each version of each example, as decoding would lay it out."""
    canvases, sources = [], []
    for (_, version), tokens in groupby(batch.grid[:, 0].T.tolist(), lambda t: t[7:9]):
        segments = []
        for piece, case, link, language, is_open, position, *_ in tokens:
            if position == 0:
                segments.append(Segment(language, [], bool(is_open)))
            else:
                segments[-1].tokens.append(Token(piece, case, link))
        if version:
            canvases.append(sources + segments)
        else:
            sources = segments
    return canvases


def gradient(network, batch, shortlists=()):
    loss = insertion_loss(network, tensors(batch), shortlists)
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*network.parameters()])])


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(SHAPE, PIECES, languages=4)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.08)
    return network


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=2, max_size=4), st.integers(0, 1), st.integers(0, 99))
def test_every_slot_is_taught_the_middle_of_what_it_lacks(lengths, sources, number):
    drawn = example(*lengths, sources=sources)
    batch = batch_of(drawn, number=number)
    gaps = []
    for segment in (s for canvas in canvases_of(batch) for s in canvas if s.is_open):
        whole = drawn.segments[segment.language].tokens
        places = [whole.index(token) for token in segment.tokens]
        assert places == sorted(places) and places[0] == 0
        gaps += [whole[a + 1 : b] for a, b in zip([-1, *places], [*places, None], strict=True)]
    assert batch.gap.tolist() == [len(gap) for gap in gaps]
    assert batch.lacking[0].tolist() == [slot for slot, gap in enumerate(gaps) if gap]
    for row, gap in enumerate(filter(None, gaps)):
        assert Token(*batch.lacking[2:, row]) in gap
        taught = dict(zip(batch.pieces[row], batch.weights[row], strict=True))
        found = [taught.get(token.piece, 0) for token in gap]
        assert found == pytest.approx(
            tree_weights(len(gap), 1.0), abs=0.02 if gap[NEAREST:] else 1e-6
        )


def test_an_example_shows_many_rounds_unless_sources_read_targets():
    drawn = example(20, 20)
    assert batch_of(drawn, 1000).grid[8].max() >= 5
    assert batch_of(drawn, 1000, is_single=True).grid[8].max() == 1


def test_the_loss_matches_a_worked_example():
    network = Network(replace(SHAPE, width=16), pieces=6, languages=2)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        network.piece_bias += torch.tensor([0.05, 0.05, 0.2, 0.4, 0.1, 0.2]).log()
        network.gap_output.bias += torch.tensor([math.log(0.25 / 0.75), math.log(2)])
        network.case_output.bias += torch.tensor([0.5, 0.25, 0.25]).log()
    # The target is "2 3 4 5" and the canvas shows 5: one slot lacks three, the other nothing.
    tokens = np.array([Token(piece) for piece in (2, 2, 3, 4, 5)])
    shown = np.array([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], np.bool_)
    batch, used = Batch.empty(rows=2, width=8, lacking=4), np.zeros(3, np.int64)
    write_example(
        batch,
        used,
        8,
        tokens,
        np.zeros(7, np.int64),
        np.array([0, 1, 5]),
        np.arange(2),
        1,
        shown,
        1.0,
    )

    edge, middle = 0.21194, 0.57612  # softmax(-1, 0, -1)
    pieces = -edge * math.log(0.2) - middle * math.log(0.4) - edge * math.log(0.1)
    case = -math.log(0.5)
    emptiness = -math.log(0.75) - math.log(0.25)
    length = (2 - 3 + 3 * math.log(3 / 2)) + (2 - 0)  # two tokens expected; three and none found

    loss = insertion_loss(network, tensors(batch))
    assert loss.item() == pytest.approx(pieces + case + emptiness + 0.1 * length, abs=1e-4)


def test_versions_that_share_a_source_give_what_each_canvas_gives_alone(network):
    batch = batch_of(example(5, 4, 9, 7, sources=2), 200)
    together = network(PackedCanvases(PackedTokens(*tensors(batch)[0]), tensors(batch)[1]))
    alone = [network(pack([canvas], torch.device("cpu"))) for canvas in canvases_of(batch)]
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=1e-4)


def test_the_fixed_shape_teaches_the_same(network):
    drawn = example(6, 9, 7)
    fixed, trimmed = (batch_of(drawn, 500, is_fixed=is_fixed) for is_fixed in (True, False))
    assert [a.shape for a in fixed] == [a.shape for a in batch_of(example(2, 30), 500, 1, True)]
    torch.testing.assert_close(
        gradient(network, fixed), gradient(network, trimmed), atol=2e-3, rtol=1e-3
    )


@pytest.mark.parametrize("sources", [0, 1])
def test_the_attention_kernel_has_the_gradient_of_the_reference(network, sources):
    batch = batch_of(example(40, 35, 7, sources=sources), 300)
    expected = gradient(network, batch)
    network.attention = span_attention
    torch.testing.assert_close(gradient(network, batch), expected, atol=2e-3, rtol=1e-3)


@pytest.mark.skipif(not int8.is_available(), reason="needs an x86 CPU with AVX2")
@pytest.mark.parametrize("rows", [1, 6, 256, 515])
def test_int8_products_follow_float32_and_never_overflow(rows):
    torch.manual_seed(0)
    layer = torch.nn.Linear(320, 128, bias=False)
    for make in (torch.randn, torch.ones, torch.zeros):  # equal vectors have the largest product
        layer.weight.data = make(128, 320)
        inputs, pull = make(1, rows, 320, requires_grad=True), make(1, rows, 128)
        with Int8Products():
            fast = layer(inputs)
        exact = layer(inputs)
        assert type(fast.grad_fn) is not type(exact.grad_fn)
        both = [[y, *torch.autograd.grad(y, (inputs, layer.weight), pull)] for y in (fast, exact)]
        for found, expected in zip(*both, strict=True):
            assert (found - expected).norm() <= 0.02 * expected.norm()


@pytest.mark.skipif(not int8.is_available(), reason="needs an x86 CPU with AVX2")
def test_int8_products_keep_the_gradients_of_quiet_tokens_and_channels():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 64, bias=False)
    inputs, loudness = torch.randn(300, 64, requires_grad=True), torch.logspace(-6, 0, 300)
    pull = torch.randn(300, 64) * loudness[:, None]
    with Int8Products():
        [fast] = torch.autograd.grad(layer(inputs), inputs, pull)
    [exact] = torch.autograd.grad(layer(inputs), inputs, pull)
    assert ((fast - exact).norm(dim=1) <= 0.03 * exact.norm(dim=1)).all()

    pull = torch.randn(300, 64) * torch.logspace(-6, 0, 64)
    with Int8Products():
        [fast] = torch.autograd.grad(layer(inputs), layer.weight, pull)
    [exact] = torch.autograd.grad(layer(inputs), layer.weight, pull)
    assert ((fast - exact).norm(dim=1) <= 0.03 * exact.norm(dim=1)).all()


def test_shortlists_give_the_full_gradient_on_average(network):
    class Vocabulary(list):
        def encode(self, _):
            return [Token(piece) for piece in self]

    model = SimpleNamespace(languages="abc", vocabulary=Vocabulary(range(PIECES)))
    batch, rows = batch_of(example(3, 4, 5)), [{"b": [""], "c": [""]}]
    expected = gradient(network, batch)
    whole = Shortlister(model, rows, PIECES)(batch, [0])
    torch.testing.assert_close(gradient(network, batch, whole), expected, atol=1e-3, rtol=1e-3)
    lists = [Shortlister(model, rows, PIECES // 3)(batch, [seed]) for seed in range(40)]
    assert len(lists[0][0].candidates) < PIECES / 2
    mean = torch.stack([gradient(network, batch, each) for each in lists]).mean(0)
    assert (mean - expected).norm() < 0.05 * expected.norm()
