import pytest
import torch

from twinserve_models.data.features import Features
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.training.heads.trainer import HeadRecipe, gemini_loss


@pytest.fixture
def head():
    torch.manual_seed(0)
    return GeminiHead(["a", "b", "c"], backbone_width=10, width=4)


def equation_12(head, h):
    return head.output.weight @ torch.relu(head.shared.weight @ h + head.shared.bias)


def equation_13(head, h, e):
    w1r, w1z, w1n = head.token_gates.weight.chunk(3)
    w2r, w2z, w2n = head.prefix_gates.weight.chunk(3)
    b1r, b1z, b1n = head.token_gates.bias.chunk(3)
    b2r, b2z, b2n = head.prefix_gates.bias.chunk(3)
    g = head.shared.weight @ h + head.shared.bias
    r = torch.sigmoid(w1r @ e + w2r @ g + b1r + b2r)
    z = torch.sigmoid(w1z @ e + w2z @ g + b1z + b2z)
    n = torch.tanh(w1n @ e + b1n + r * (w2n @ g + b2n))
    return head.output.weight @ torch.relu((1 - z) * n + z * g)


def test_the_heads_equal_equations_12_and_13(head):
    h, candidates = torch.randn(10), torch.randn(5, 10)
    prefix = head.encode_prefix(h)
    torch.testing.assert_close(head.normal(prefix), equation_12(head, h))
    torch.testing.assert_close(
        head.faster(prefix, head.encode_token(candidates)),
        torch.stack([equation_13(head, h, e) for e in candidates]),
    )


def test_the_loss_equals_equations_5_7_and_8_over_texts_of_unequal_length(head):
    embeddings = torch.randn(7, 10)
    texts = [Features(torch.randint(7, (n,)), torch.randn(n, 10)) for n in (2, 6)]
    labels = [2, 0]
    losses = []
    for text, label in zip(texts, labels, strict=True):
        h, x = text.states, text.tokens
        normal = torch.stack([equation_12(head, h[i]) for i in range(1, len(x))])
        faster = torch.stack(
            [equation_13(head, h[i - 1], embeddings[x[i]]) for i in range(1, len(x))]
        )
        y, p = torch.eye(3)[label], normal.sigmoid().mean(0)
        losses.append(-y * p.log() - (1 - y) * (1 - p).log() + ((normal - faster) ** 2).mean(0))
    expected = torch.stack(losses).mean()
    loss = gemini_loss(head, texts, labels, embeddings, HeadRecipe(distillation_weight=1))
    torch.testing.assert_close(loss, expected)
