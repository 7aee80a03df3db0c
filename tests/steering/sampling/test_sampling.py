from collections import Counter
from dataclasses import replace
from itertools import accumulate
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.presets import PAPER, PLAIN
from twinserve_models.steering.sampling.cpu import KernelSampler
from twinserve_models.steering.sampling.gpu import StaticSampler
from twinserve_models.steering.sampling.interface import Draw

WIDTH = 12
pytestmark = pytest.mark.parametrize("kind", ["cpu", "gpu"])


class Bench:
    """Random logits, a random state and two random heads, with one of the two samplers."""

    def __init__(self, kind, seed, size):
        torch.manual_seed(seed)
        self.logits, self.state = torch.randn(size) * 2, torch.randn(1, WIDTH) * 4
        self.embeddings = torch.randn(size, WIDTH) * 3
        self.heads = [GeminiHead(["a"], WIDTH, 64), GeminiHead(["b", "c"], WIDTH, 70)]
        for head in self.heads:
            head.requires_grad_(False).output.weight.mul_(8)
        backbone = SimpleNamespace(
            device=torch.device("cpu"),
            width=WIDTH,
            embeddings=self.embeddings,
            vocabulary_size=size,
        )
        attributes = Attributes([SimpleNamespace(heads=self.heads)], backbone, None)
        self.sampler = (
            KernelSampler(attributes) if kind == "cpu" else StaticSampler(attributes, size, None)
        )

    def sample(self, draws):
        rows = len(draws)
        return self.sampler(self.logits.repeat(rows, 1), self.state.repeat(rows, 1), draws)

    def p_f(self, strengths):
        """For each token, the product over the attributes (appendix A.6)."""
        product = torch.ones(len(self.logits), dtype=torch.float64)
        for head in self.heads:
            logits = head.faster(head.encode_prefix(self.state), head.encode_token(self.embeddings))
            for label, p in zip(head.labels, logits.double().sigmoid().T, strict=True):
                strength = strengths.get(label, 0)
                product *= (p if strength > 0 else 1 - p) ** abs(strength)
        return product.tolist()


def slow_distribution(p, p_f, weight, rho1, rho2):
    """Eq. 9 to 11, word for word."""
    nucleus, mass = [], 0
    for w in sorted(range(len(p)), key=lambda w: -p[w]):
        nucleus.append(w)
        mass += p[w]
        if mass >= rho1:
            break
    total = sum(p_f[w] ** weight * p[w] for w in nucleus)
    posterior = {w: p_f[w] ** weight * p[w] / total for w in nucleus}
    kept, mass = set(), 0
    for w in sorted(nucleus, key=lambda w: -p_f[w]):
        kept.add(w)
        mass += posterior[w]
        if mass >= rho2:
            break
    return {w: posterior[w] / mass for w in nucleus if w in kept}


def capped(logits, cap):
    """The probabilities of the likeliest `cap` tokens among themselves."""
    least = logits.topk(min(cap or len(logits), len(logits))).values[-1]
    return logits.where(logits >= least, -torch.inf).double().softmax(0).tolist()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([3, 64, 1500, 5000]),
    cap=st.sampled_from([0, 0, 1, 20, 128, 700]),
    strengths=st.sampled_from([{"a": 1}, {"c": 1}, {"b": -1}, {"a": 0.5, "b": 1, "c": -2}]),
    weight=st.sampled_from([0, 1, 5]),
    rho1=st.sampled_from([0, 0.5, 0.9, 0.99]),
    rho2=st.sampled_from([0, 0.3, 0.8, 1]),
)
def test_the_sampler_equals_a_slow_transcription(
    kind, seed, size, cap, strengths, weight, rho1, rho2
):
    bench = Bench(kind, seed, size)
    p = capped(bench.logits, cap)
    expected = slow_distribution(p, bench.p_f(strengths), weight, rho1, rho2)
    sampling = replace(PAPER, top_k=cap, attribute_weight=weight, top_p=rho1, attribute_top_p=rho2)
    draws = [Draw(sampling, strengths, (seed, n)) for n in range(4)]
    sums = dict(zip(expected, accumulate(expected.values()), strict=True))
    tokens = [next(w for w in sums if sums[w] >= draw.uniform) for draw in draws]
    assert bench.sample(draws).tokens == tokens


def test_tokens_come_with_the_normal_discriminators_probabilities(kind):
    bench = Bench(kind, 0, 10)
    logits = torch.cat([head.normal(head.encode_prefix(bench.state)) for head in bench.heads], 1)
    [probabilities] = bench.sample([Draw(PLAIN, {"a": 0, "b": 0}, ())]).probabilities
    assert probabilities == pytest.approx(logits[0].sigmoid().tolist(), abs=1e-5)


@pytest.mark.parametrize(("top_p", "cap"), [(0, 0), (0.3, 0), (0.9, 0), (1, 0), (0.9, 5)])
def test_plain_sampling_has_the_nucleus_distribution(kind, top_p, cap):
    bench = Bench(kind, 1, 70)
    expected = slow_distribution(capped(bench.logits / 2, cap), [1] * 70, 0, top_p, 1)
    sampling = replace(PLAIN, temperature=2, top_p=top_p, top_k=cap)
    counts = Counter(bench.sample([Draw(sampling, {}, (n,)) for n in range(4000)]).tokens)
    assert counts.keys() <= expected.keys()
    assert {w: counts[w] / 4000 for w in expected} == pytest.approx(expected, abs=0.02)


def test_a_row_draws_the_same_beside_rows_with_other_settings(kind):
    bench = Bench(kind, 2, 3000)
    draws = [
        Draw(replace(PAPER, top_k=cap, temperature=temperature), strengths, (cap, n))
        for cap in (0, 8, 10**6)
        for strengths in ({}, {"a": 1}, {"c": -1})
        for n, temperature in enumerate((0.7, 1, 1.5))
    ]
    assert bench.sample(draws).tokens == [bench.sample([draw]).tokens[0] for draw in draws]


@pytest.mark.parametrize("temperature", [0, 1e-40])
def test_a_vanishing_temperature_is_greedy_and_still_steers(kind, temperature):
    bench = Bench(kind, 6, 50)
    p_f = torch.tensor(bench.p_f({"a": 1}))
    worst, best = int(p_f.argmin()), int(p_f.argmax())
    bench.logits[:] = -103
    bench.logits[worst], bench.logits[best] = -100, -100.1
    draws = [Draw(replace(PAPER, temperature=temperature), s, (0,)) for s in ({}, {"a": 1})]
    assert bench.sample(draws).tokens == [worst, best]


@pytest.mark.parametrize("cap", [0, 128])
def test_barred_tokens_are_never_drawn_and_equal_ones_all_are(kind, cap):
    bench = Bench(kind, 4, 1000)
    bench.logits[:] = -torch.inf
    bench.logits[[3, 500, 999]] = 7.0
    sampling = replace(PAPER, top_k=cap, top_p=1, attribute_weight=0, attribute_top_p=1)
    for strengths in ({}, {"a": 1}):
        draws = [Draw(sampling, strengths, (n,)) for n in range(40)]
        assert set(bench.sample(draws).tokens) == {3, 500, 999}


def test_a_state_that_overflowed_is_an_error_and_not_a_token(kind):
    bench = Bench(kind, 5, 100)
    bench.state[0, 1] = bench.logits[:] = torch.nan
    with pytest.raises(FloatingPointError, match="wider --precision"):
        bench.sample([Draw(PAPER, {"a": 1}, ())])
