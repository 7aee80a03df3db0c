from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.steering.presets import PAPER, PLAIN
from twinserve_models.steering.sampling import Draw, sample, top_k


def slow_distribution(p, p_f, weight, rho1, rho2):
    """Eq. 9 to 11, word for word."""
    nucleus = []
    for w in sorted(range(len(p)), key=lambda w: -p[w]):
        nucleus.append(w)
        if sum(p[v] for v in nucleus) >= rho1:
            break
    total = sum(p_f[w] ** weight * p[w] for w in nucleus)
    posterior = {w: p_f[w] ** weight * p[w] / total for w in nucleus}
    kept = []
    for w in sorted(nucleus, key=lambda w: -p_f[w]):
        kept.append(w)
        if sum(posterior[v] for v in kept) >= rho2:
            break
    return {w: posterior[w] / sum(posterior[v] for v in kept) for w in nucleus if w in kept}


def random_row(seed, size):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(size, generator=generator) * 2, torch.rand(size, generator=generator)


def run(logits, p_f, draws):
    return sample(logits.repeat(len(draws), 1), draws, lambda _, ids: p_f.log()[ids])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([3, 40, 1500]),
    weight=st.sampled_from([0, 1, 5]),
    rho1=st.sampled_from([0, 0.5, 0.9, 0.99]),
    rho2=st.sampled_from([0, 0.3, 0.8]),
)
def test_the_sampler_equals_a_slow_transcription(seed, size, weight, rho1, rho2):
    logits, p_f = random_row(seed, size)
    expected = slow_distribution(logits.softmax(0).tolist(), p_f.tolist(), weight, rho1, rho2)
    sampling = replace(PAPER, attribute_weight=weight, top_p=rho1, attribute_top_p=rho2)
    draws = [Draw(sampling, True, (seed, n)) for n in range(4)]
    sums = torch.tensor(list(expected.values())).cumsum(0)
    tokens = [list(expected)[int((sums < draw.uniform()).sum())] for draw in draws]
    assert run(logits, p_f, draws) == tokens


@pytest.mark.parametrize(("top_p", "cap"), [(0.3, 0), (0.9, 0), (1, 0), (0.9, 5)])
def test_plain_sampling_has_the_nucleus_distribution(top_p, cap):
    logits, p_f = random_row(1, 30)
    capped = logits.where(logits >= logits.topk(cap or 30).values[-1], -torch.inf)
    expected = slow_distribution((capped / 2).softmax(0).tolist(), [1] * 30, 0, top_p, 2)
    sampling = replace(PLAIN, temperature=2, top_p=top_p, top_k=cap)
    counts = Counter(run(logits, p_f, [Draw(sampling, False, (n,)) for n in range(6000)]))
    assert counts.keys() <= expected.keys()
    assert {w: counts[w] / 6000 for w in expected} == pytest.approx(expected, abs=0.02)


def test_a_row_draws_the_same_beside_rows_with_other_settings():
    logits, p_f = random_row(2, 3000)
    draws = [
        Draw(replace(PAPER, top_k=cap, temperature=temperature), is_steered, (cap, n))
        for cap in (0, 8, 10**6)
        for is_steered in (False, True)
        for n, temperature in enumerate((0.7, 1, 1.5))
    ]
    assert run(logits, p_f, draws) == [run(logits, p_f, [draw])[0] for draw in draws]


@pytest.mark.parametrize("temperature", [0, 1e-40])
def test_a_vanishing_temperature_is_greedy_and_still_steers(temperature):
    logits, p_f = torch.tensor([-100.0, -100.5, -101.0]), torch.tensor([0.1, 0.9, 0.5])
    sampling = replace(PAPER, temperature=temperature, attribute_top_p=1)
    assert run(logits, p_f, [Draw(sampling, False, (0,)), Draw(sampling, True, (0,))]) == [0, 1]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(size=st.integers(200, 9000), k=st.integers(1, 130))
def test_the_blocked_top_k_is_exact(size, k):
    scores = torch.randperm(2 * size).float().view(2, size)
    torch.testing.assert_close(top_k(scores, k), tuple(scores.topk(k)))
