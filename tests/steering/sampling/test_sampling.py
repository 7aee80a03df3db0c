from collections import Counter
from dataclasses import replace
from itertools import accumulate
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.descriptions import CUE, CUE_FADE, CUES, Description
from twinserve_models.steering.heads.network import AboutHead, GeminiHead
from twinserve_models.steering.lanes import Lanes, Rules
from twinserve_models.steering.presets import PAPER, PLAIN, STEERED, Sampling
from twinserve_models.steering.sampling.cpu import KernelSampler
from twinserve_models.steering.sampling.gpu import GraphSampler
from twinserve_models.steering.sampling.interface import Draws, TokenKinds, uniforms
from twinserve_models.steering.sampling.prose_kernel import FADE, GROWTH
from twinserve_models.steering.sampling.reference import ReferenceSampler, wide_groups

WIDTH, ABOUT_WIDTH = 12, 40
both = pytest.mark.parametrize("kind", ["cpu", "reference"])


class Draw:
    def __init__(self, sampling, strengths, key, history=(0,), prompt_end=1, **others):
        self.rules = Rules(prompt_end, sampling=sampling, strengths=strengths, **others)
        self.history = history
        [self.uniform] = uniforms(0, hash(key), [0])


class Bench:
    """Random logits, a random state and three random heads, with one of the three samplers."""

    def __init__(self, kind, seed, size, device="cpu"):
        torch.manual_seed(seed)
        self.kind, self.device = kind, torch.device(device)
        self.logits, self.state = torch.randn(size) * 2, torch.randn(1, WIDTH) * 4
        self.embeddings = torch.randn(size, WIDTH) * 3
        self.heads = [GeminiHead(["a"], WIDTH, 64), GeminiHead(["b", "c"], WIDTH, 70)]
        for head in self.heads:
            head.requires_grad_(False).output.weight.mul_(8)
        embeddings = self.embeddings.to(device)
        backbone = SimpleNamespace(
            device=self.device, width=WIDTH, embeddings=embeddings, vocabulary_size=size
        )
        self.about = AboutHead("", 5, WIDTH, ABOUT_WIDTH).requires_grad_(False)
        heads = SimpleNamespace(heads=self.heads, about=self.about, fingerprint="")
        self.attributes = Attributes([heads], backbone, None)

    def sample(self, draws):
        rows, size = len(draws), len(self.logits)
        lanes = Lanes(rows, max(len(draw.history) for draw in draws), "abc", size, ABOUT_WIDTH)
        for lane, draw in enumerate(draws):
            lanes.set_rules(lane, draw.rules)
            lanes.write("tokens", lane, draw.history)
        positions = np.array([len(draw.history) - 1 for draw in draws])
        asked = Draws(np.arange(rows), positions, np.array([draw.uniform for draw in draws]))
        inputs = [each.repeat(rows, 1).to(self.device) for each in (self.logits, self.state)]
        kinds = TokenKinds(np.arange(size) % 2 == 0, np.array([1]), np.arange(size) // 2 - 2)
        if self.kind != "gpu":
            sampler = KernelSampler if self.kind == "cpu" else ReferenceSampler
            tokens, heard = sampler(self.attributes, lanes, kinds)(*inputs, asked.lanes, asked)
            return SimpleNamespace(tokens=tokens.tolist(), probabilities=heard.tolist())
        tables = lanes.tables_in(torch.from_numpy(lanes.memory).to(self.device))
        sampler = GraphSampler(self.attributes, tables, kinds)
        inputs += [torch.from_numpy(column).to(self.device) for column in asked]
        tokens = sampler(*inputs)
        for wide, candidates in wide_groups(lanes.settings[:rows], size):
            tokens[wide] = sampler(*(each[wide] for each in inputs), candidates)
        return SimpleNamespace(tokens=tokens.tolist())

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


@both
@settings(max_examples=60, derandomize=True, deadline=None)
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


@both
def test_tokens_come_with_the_normal_discriminators_probabilities(kind):
    bench = Bench(kind, 0, 10)
    logits = torch.cat([head.normal(head.encode_prefix(bench.state)) for head in bench.heads], 1)
    [probabilities] = bench.sample([Draw(PLAIN, {"a": 0, "b": 0}, ())]).probabilities
    assert probabilities[:3] == pytest.approx(logits[0].sigmoid().tolist(), abs=1e-5)


@pytest.mark.parametrize(("top_p", "cap"), [(0, 0), (0.3, 0), (0.9, 0), (1, 0), (0.9, 5)])
@both
def test_plain_sampling_has_the_nucleus_distribution(kind, top_p, cap):
    bench = Bench(kind, 1, 70)
    expected = slow_distribution(capped(bench.logits / 2, cap), [1] * 70, 0, top_p, 1)
    sampling = replace(PLAIN, temperature=2, top_p=top_p, top_k=cap)
    counts = Counter(bench.sample([Draw(sampling, {}, (n,)) for n in range(4000)]).tokens)
    assert counts.keys() <= expected.keys()
    assert {w: counts[w] / 4000 for w in expected} == pytest.approx(expected, abs=0.02)


@both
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
@both
def test_a_vanishing_temperature_is_greedy_and_still_steers(kind, temperature):
    bench = Bench(kind, 6, 50)
    p_f = torch.tensor(bench.p_f({"a": 1}))
    worst, best = int(p_f.argmin()), int(p_f.argmax())
    bench.logits[:] = -103
    bench.logits[worst], bench.logits[best] = -100, -100.1
    draws = [Draw(replace(PAPER, temperature=temperature), s, (0,)) for s in ({}, {"a": 1})]
    assert bench.sample(draws).tokens == [worst, best]


@pytest.mark.parametrize("cap", [0, 128])
@both
def test_barred_tokens_are_never_drawn_and_equal_ones_all_are(kind, cap):
    bench = Bench(kind, 4, 1000)
    bench.logits[:] = -torch.inf
    bench.logits[[3, 500, 999]] = 7.0
    sampling = replace(PAPER, top_k=cap, top_p=1, attribute_weight=0, attribute_top_p=1)
    for strengths in ({}, {"a": 1}):
        draws = [Draw(sampling, strengths, (n,)) for n in range(40)]
        assert set(bench.sample(draws).tokens) == {3, 500, 999}


def slow_barred(written, size):
    """A word's first token may not complete a run of `size` again, and others one of 3 * size."""
    runs = {
        tuple(written[n : n + k]) for k in (size, 3 * size) for n in range(len(written) - k + 1)
    }
    return {
        token
        for token in set(written)
        if (k := size * (3 if token % 2 else 1)) <= len(written)
        and (*written[len(written) - k + 1 :], token) in runs
    }


@both
@settings(max_examples=60)
@given(
    history=st.lists(st.integers(0, 3), min_size=3, max_size=30),
    size=st.integers(0, 3),
    seed=st.integers(0, 99),
)
def test_penalties_equal_their_definitions(kind, history, size, seed):
    bench, written = Bench(kind, seed, 6), history[3:]
    expected = bench.logits.clone()
    for token in set(history[1:]):
        expected[token] *= 1 / 1.7 if expected[token] > 0 else 1.7
    for token, count in Counter(written).items():
        expected[token] -= 0.5 + 0.1 * count
    expected[2] += 1.5
    expected[list(slow_barred(written, size) if size else ())] = -torch.inf
    expected[1] = -torch.inf if len(written) < 9 else expected[1]
    penalties = {"repetition_penalty": 1.7, "presence_penalty": 0.5, "frequency_penalty": 0.1}
    sampling = Sampling(top_p=1, no_repeat_ngram=size, **penalties)
    others = {"prompt_start": 1, "min_tokens": 9, "logit_bias": {2: 1.5}}
    draws = [Draw(sampling, {}, (seed, n), history, 3, **others) for n in range(30)]
    sums = expected.double().softmax(0).cumsum(0)
    assert bench.sample(draws).tokens == [int((sums < draw.uniform).sum()) for draw in draws]


@both
@pytest.mark.parametrize(("written", "share"), [(0, 1 / 16), (2, 9 / 16), (3, 1), (9, 1)])
def test_steering_eases_in_over_the_first_tokens(kind, written, share):
    bench, history = Bench(kind, 5, 200), [0] * (2 + written)
    eased, same = (
        bench.sample([Draw(each, {"a": 1}, (n,), history, 2) for n in range(30)]).tokens
        for each in (
            Sampling(ease_in=3),
            Sampling(1 if written else 1.5, attribute_weight=5 * share, attribute_top_p=0.3**share),
        )
    )
    assert eased == same


@both
def test_what_is_avoided_is_not_eased_in(kind):
    bench = Bench(kind, 5, 200)
    eased, same = (
        bench.sample([Draw(each, own, (n,), [0, 0], 2) for n in range(30)]).tokens
        for each, own in (
            (Sampling(ease_in=1, attribute_top_p=1), {"a": 1, "b": -1}),
            (Sampling(1.5, attribute_top_p=1), {"a": 0.25, "b": -1}),
        )
    )
    assert eased == same


@both
def test_tokens_that_are_good_enough_keep_the_models_own_odds(kind):
    bench = Bench(kind, 5, 12)
    ratings = torch.tensor(bench.p_f({"a": 1}))
    enough = float(ratings.median())
    expected = (bench.logits + 5 * ratings.clamp(max=enough).log()).softmax(0)
    sampling = Sampling(top_p=1, attribute_top_p=1, ease_off=enough)
    tokens = bench.sample([Draw(sampling, {"a": 1}, (n,)) for n in range(3000)]).tokens
    assert np.bincount(tokens, minlength=12) / 3000 == pytest.approx(expected.numpy(), abs=0.025)


@both
@pytest.mark.parametrize(
    ("written", "uses", "run"),
    [([], 0, 0), ([2, 6, 0, 7], 1 + FADE**2, 3), ([7, 3], FADE, 0)],
)
def test_steering_holds_back_used_stems_and_keeps_function_words(kind, written, uses, run):
    """Tokens 0 and 1 are no words, 2 and 3 are function words, and 6 and 7 share a stem."""
    bench = Bench(kind, 7, 10)
    bench.logits /= 4
    scores = bench.logits + 9 * torch.tensor(bench.p_f({"a": 1})).log()
    scores[6:8] -= 0.7 * uses
    steered = scores.softmax(0)
    expected = steered.clone()
    expected[2:4] = steered.maximum(0.9 * GROWTH**run * bench.logits.softmax(0))[2:4]
    assert expected.sum() > 1.05
    sampling = Sampling(
        top_p=1, attribute_weight=9, attribute_top_p=1, keyword_penalty=0.7, grammar_floor=0.9
    )
    draws = [Draw(sampling, {"a": 1}, (n,), [6, 8, *written], 2) for n in range(40)]
    ranked = bench.logits.argsort(descending=True)
    sums = expected[ranked].cumsum(0) / expected.sum()
    assert bench.sample(draws).tokens == [ranked[(sums < draw.uniform).sum()] for draw in draws]


def described(seed, *cues):
    last_layer = np.random.default_rng(seed).normal(size=ABOUT_WIDTH + 1).astype(np.float32)
    return Description(last_layer / 4, np.array([*cues, *[(0, 0)] * CUES][:CUES], CUE))


@both
@pytest.mark.parametrize(("written", "used"), [([], 0), ([4], 0.5), ([4, 3], 0.5 * CUE_FADE)])
def test_a_description_is_a_last_layer_and_cues_that_wear_off(kind, written, used):
    bench, own = Bench(kind, 3, 8), described(0, (4, 0.5), (5, 1.5))
    head, layer = bench.about, torch.from_numpy(own.last_layer)
    features = head.mix(head.encode_prefix(bench.state), head.encode_token(bench.embeddings))
    expected = bench.logits + 2 * (features @ layer[:-1] + layer[-1]).sigmoid().log()
    expected[4] += 2 * 0.5 * (1 - used)
    expected[5] += 2 * 1.5 * (1 - used)
    sampling = Sampling(top_p=1, attribute_weight=2, attribute_top_p=1)
    draws = [
        Draw(sampling, {"x": 1}, (n,), [0, 4, *written], 2, descriptions={"x": own})
        for n in range(3000)
    ]
    counts = np.bincount(bench.sample(draws).tokens, minlength=8)
    assert counts / 3000 == pytest.approx(expected.softmax(0).numpy(), abs=0.025)


@pytest.mark.parametrize("size", [40, 20_000])
def test_the_gpus_sampler_and_the_reference_draw_the_cpus_tokens(size, device):
    random = np.random.default_rng(size)
    penalised = {"repetition_penalty": 1.4, "frequency_penalty": 0.02, "presence_penalty": 0.7}
    kinds = [
        (STEERED, {"a": 1, "c": -0.5}),
        (PLAIN, {}),
        (Sampling(top_p=0.2, temperature=1.5, no_repeat_ngram=1), {}),
        (Sampling(top_p=1, no_repeat_ngram=2, **penalised), {"a": 0}),
        (Sampling(top_k=30, temperature=0.7, no_repeat_ngram=4, **penalised), {}),
        (Sampling(top_k=700), {}),
        (Sampling(temperature=0, **penalised), {}),
        (PAPER, {"b": 1}),
    ]
    draws = [
        Draw(*kind, (length, n), random.integers(8, size=length + 2), 2, **others)
        for length, others in [
            (0, {"min_tokens": 1}),
            (12, {"prompt_start": 1, "logit_bias": {n: 1 - n % 3 for n in range(min(size, 300))}}),
            (270, {}),  # longer than the kernel's block
        ]
        for n, kind in enumerate(kinds)
    ]
    two = {"x": described(1, (9, 0.4), (2, 0.1)), "y": described(2, (1, 0.2))}
    draws += [
        Draw(STEERED, own, (n,), random.integers(8, size=n + 2), 2, descriptions=two)
        for own in ({"x": 1, "y": 0.5, "b": 1}, {"x": -1, "y": 0})
        for n in (0, 5, 40)
    ]

    def tokens(kind, device):
        bench = Bench(kind, 0, size, device)
        # On top, so that the penalties tell, and with no tie, which samplers may break either way.
        bench.logits[:8] = bench.logits.max() + torch.arange(1, 9) / 8
        return bench.sample(draws).tokens

    assert tokens("gpu", device) == tokens("reference", device) == tokens("cpu", "cpu")
