import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from twinserve_models.kermit.network.canvas import Segment, Token, pack
from twinserve_models.kermit.network.network import Network, NetworkShape
from twinserve_models.kermit.network.tree import tree_weights
from twinserve_models.training.translator.gradients import Backpropagator
from twinserve_models.training.translator.loss import Example, insertion_loss

A, B, C, D = (Token(piece) for piece in range(2, 6))
# The target is "A B C D" and the canvas shows D: one slot lacks A B C, the other nothing.
EXAMPLE = Example([Segment(0, [A, A], False), Segment(1, [D], True)], [[A, B, C], []])


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Network(NetworkShape(layers=1, width=16, heads=2, hidden=16), pieces=6, languages=2)


def test_the_loss_matches_a_worked_example(network):
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        network.piece_bias += torch.tensor([0.05, 0.05, 0.2, 0.4, 0.1, 0.2]).log()
        network.gap_output.bias += torch.tensor([math.log(0.25 / 0.75), math.log(2)])
        network.case_output.bias += torch.tensor([0.5, 0.25, 0.25]).log()

    edge, middle = 0.21194, 0.57612  # softmax(-1, 0, -1)
    pieces = -edge * math.log(0.2) - middle * math.log(0.4) - edge * math.log(0.1)
    case = -math.log(0.5)
    emptiness = -math.log(0.75) - math.log(0.25)
    length = (2 - 3 + 3 * math.log(3 / 2)) + (2 - 0)  # two tokens expected; three and none found

    loss = insertion_loss(network, [EXAMPLE], temperature=1.0)
    assert loss.item() == pytest.approx(pieces + case + emptiness + 0.1 * length, abs=1e-4)


def test_the_gradient_of_the_piece_loss_equals_autograds(network):
    repeated = Example(EXAMPLE.canvas, [[A, B, A], [C]])
    [fast] = torch.autograd.grad(insertion_loss(network, [repeated], 1.0) / 2, network.piece_bias)

    slots = network(pack([repeated.canvas], torch.device("cpu")))
    logprobs = network.piece_logits(slots).log_softmax(-1)
    plain_loss = -sum(
        weight * logprobs[slot, token.piece]
        for slot, gap in enumerate(repeated.gaps)
        for token, weight in zip(gap, tree_weights(len(gap), 1.0), strict=True)
    )
    [plain] = torch.autograd.grad(plain_loss / 2, network.piece_bias)
    torch.testing.assert_close(fast, plain)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_gradient_in_parts_is_that_of_the_whole_batch(network, threads):
    examples = [Example([Segment(1, [B] * n, True)], [[A]] + [[]] * n) for n in range(7)]
    expected = insertion_loss(network, examples, 1.0) / 28
    gradients = torch.autograd.grad(expected, list(network.parameters()))
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(threads)
        loss = Backpropagator(network, 1.0)(examples)
        with ThreadPoolExecutor() as later:
            assert later.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    # The parts may be in bfloat16.
    assert loss == pytest.approx(expected.item(), rel=0.02)
    found = torch.cat([parameter.grad.flatten() for parameter in network.parameters()])
    whole = torch.cat([gradient.flatten() for gradient in gradients])
    assert (found - whole).norm() < 0.05 * whole.norm()


def test_a_batchs_loss_is_the_sum_of_its_examples(network):
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    finished = Example([Segment(1, [B, C], True)], [[], [], []])
    alone = sum(insertion_loss(network, [example], 1.0) for example in (EXAMPLE, finished))
    torch.testing.assert_close(insertion_loss(network, [EXAMPLE, finished], 1.0), alone)
