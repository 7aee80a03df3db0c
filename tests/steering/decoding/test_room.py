"""Sharing, evicting and running ahead must change nothing that a caller sees."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from twinserve_models.errors import LoadError
from twinserve_models.runtime.decoding import Finished, Progress, run_to_end
from twinserve_models.steering.backbone.slots import SlotPool
from twinserve_models.steering.heads.store import BUNDLED_HEADS
from twinserve_models.steering.requests import GenerationRequest as Request
from twinserve_models.steering.runners.eager import EagerRunner

CPU = torch.device("cpu")
PREFIX = list(range(100, 300))


@pytest.fixture(scope="module")
def model(small_model):
    return small_model("llama", CPU, streams_per_step=3)


@pytest.fixture
def rows_read(monkeypatch):
    sizes, start = [], EagerRunner.start
    monkeypatch.setattr(
        EagerRunner, "start", lambda r, b: sizes.append(len(b.lanes)) or start(r, b)
    )
    return sizes


def run(model, decoder, *requests):
    return run_to_end(decoder, [model.prepare_generation(request) for request in requests])


def assert_same(result, expected):
    assert result.completion_tokens == expected.completion_tokens
    for own, other in zip(result.choices, expected.choices, strict=True):
        assert (own.text, own.finish_reason) == (other.text, other.finish_reason)
        assert own.attributes == pytest.approx(other.attributes, abs=1e-5)
        logprobs = [[token.logprob for token in choice.tokens] for choice in (own, other)]
        assert logprobs[0] == pytest.approx(logprobs[1], abs=1e-3)


def test_a_cached_prefix_gives_the_text_and_the_scores_of_a_cold_run(default_model):
    preamble = "You are reading a review of a small hotel by the sea. " * 4
    request = Request(prompt=f"{preamble}The room", attributes=["positive"], max_tokens=6, seed=1)
    decoder = default_model.decoder()
    [first] = run(default_model, decoder, Request(prompt=f"{preamble}Our view", max_tokens=1))
    [warm] = run(default_model, decoder, request)
    [cold] = run(default_model, default_model.decoder(prefix_cache=False), request)
    assert (first.cached_tokens, cold.cached_tokens) == (0, 0)
    assert warm.cached_tokens == warm.prompt_tokens - 2
    assert_same(warm, cold)


def test_prompts_that_arrive_together_read_their_prefix_once(model, rows_read):
    requests = [Request(prompt=[*PREFIX, n], max_tokens=1) for n in range(1, 9)]
    results = run(model, model.decoder(), *requests)
    assert sum(rows_read) == len(PREFIX) + 8
    assert sum(result.cached_tokens for result in results) == 7 * len(PREFIX)


def test_callers_share_nothing_and_the_flag_turns_sharing_off(model):
    request = Request(prompt=PREFIX, max_tokens=1, caller="a")
    requests = [request, replace(request, caller="b"), request]
    for prefix_cache, cached in ((True, [0, 0, 199]), (False, [0, 0, 0])):
        decoder = model.decoder(prefix_cache=prefix_cache)
        assert [run(model, decoder, each)[0].cached_tokens for each in requests] == cached


def test_the_least_recently_used_prefix_goes_first_and_from_its_end(model):
    decoder = model.decoder(512)
    a, b, c = (Request(prompt=[first, *PREFIX], max_tokens=1) for first in (1, 2, 3))
    cached = [run(model, decoder, request)[0].cached_tokens for request in (a, b, a, c, a, b)]
    assert cached == [0, 0, 200, 0, 200, 512 - 200 - 201]


def test_a_short_job_passes_long_ones_whose_room_is_still_unused(model):
    decoder = model.decoder(2048)
    for _ in range(24):
        job = model.prepare_generation(Request(max_tokens=500, min_tokens=500))
        assert decoder.has_room(job)
        decoder.add(job)
    short = model.prepare_generation(Request(prompt=[4], max_tokens=5))
    assert decoder.has_room(short)
    decoder.add(short)
    events = [event for _ in range(5) for event in decoder.step()]
    assert [event.job for event in events if isinstance(event, Finished)] == [short]


@pytest.mark.parametrize("runs_ahead", [False, True])
def test_jobs_that_are_set_aside_or_lose_their_neighbours_end_as_they_would_alone(
    model, runs_ahead, monkeypatch
):
    choose = random.Random(runs_ahead).choice
    requests = [
        Request(
            prompt=[*PREFIX[: choose([0, 30, 90])], choose([1, 2, 3])],
            attributes=choose([{}, {"positive": 1}, {"sports": 0}]),
            max_tokens=choose([0, 1, 5, 70, 140]),
            stop=choose([(), (), "he", "e t"]),
            logit_bias=choose([{}, {0: 7}]),
            n=choose([1, 1, 3]),
            logprobs=choose([None, 1]),
            echo=choose([False, True]),
            streamed=choose([False, True]),
            seed=seed,
        )
        for seed in range(24)
    ]
    expected = run(model, model.decoder(9000, prefix_cache=False), *requests)
    start = EagerRunner.start

    def start_as_a_gpu(runner, batch):
        wait, draws = start(runner, batch), batch.draws
        runner._parts.lanes.tables.tokens[draws.lanes, draws.positions + 1] = wait().tokens
        return wait

    if runs_ahead:
        monkeypatch.setattr(EagerRunner, "runs_ahead", True)
        monkeypatch.setattr(EagerRunner, "start", start_as_a_gpu)
    decoder, results = model.decoder(512), {}
    decoder.caches[0].keys.fill_(torch.nan)
    jobs = [model.prepare_generation(request) for request in requests]
    waiting, was_full = list(jobs), False
    while len(results) < len(jobs):
        quitter = model.prepare_generation(Request(prompt=PREFIX[: choose([9, 99])], max_tokens=9))
        decoder.add(quitter)
        if waiting:
            decoder.add(waiting.pop())
        results |= {e.job: e.value for e in decoder.step() if isinstance(e, Finished)}
        was_full |= decoder.load.used_tokens == 512
        decoder.drop(quitter)
    assert (was_full, decoder.load.used_tokens) == (True, 0)
    for job, alone in zip(jobs, expected, strict=True):
        assert_same(results[job], alone)


def test_new_heads_get_a_decoder_in_the_old_ones_cache(model):
    old, request = model.decoder(512), Request(prompt=PREFIX, attributes=["positive"], seed=1)
    [expected] = run(model, old, request)
    reloaded = model.with_heads([model.head_sets[0].folder])
    new = reloaded.decoder(beside=old)
    [result] = run(reloaded, new, request)
    assert (new.caches is old.caches, result.cached_tokens) == (True, 0)
    assert_same(result, expected)
    with pytest.raises(LoadError, match="trained on openai-community/gpt2"):
        model.with_heads([BUNDLED_HEADS])


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 1), max_size=6), st.integers(0, 3), st.booleans()))
)
def test_a_slot_never_holds_two_things_and_none_is_lost(turns):
    pool, held, contents = SlotPool(16), [], {}
    for turn, (prompt, own, is_read) in enumerate(turns):
        while (slots := pool.take(own, ("scope",), prompt)) is None:
            pool.release(held.pop(0)[0], keep_prompt=True)
        meant = [tuple(prompt[: n + 1]) for n in range(len(prompt))] + [turn] * own
        in_use = {slot: m for others, all_m in held for slot, m in zip(others, all_m, strict=True)}
        for slot, meaning in zip(slots, meant, strict=True):
            assert in_use.get(slot, meaning) == meaning
            assert not pool.is_read[slot] or contents[slot] == meaning
            if is_read:
                pool.is_read[slot], contents[slot] = True, meaning
        if is_read and turn % 2:  # a reply, which ends and joins the prompts
            tokens = [*prompt, *[turn // 2 % 2] * own]
            meant = [tuple(tokens[: n + 1]) for n in range(len(tokens))]
            contents.update(zip(slots, meant, strict=True))
            pool.extend_prompt(slots, ("scope",), tokens)
            pool.release(slots, keep_prompt=True)
        else:
            held.append((slots, meant))
    for slots, _ in held:
        pool.release(slots, keep_prompt=True)
    assert len(np.unique(pool.take(16))) == 16


def test_many_streams_take_turns_and_each_gets_its_first_token_at_once(small_model):
    requests = [Request(prompt=[n], min_tokens=25, max_tokens=25, seed=n) for n in range(1, 7)]
    model = small_model("llama", CPU, streams_per_step=2)
    decoder, jobs = model.decoder(), [model.prepare_generation(each) for each in requests]
    for job in jobs:
        decoder.add(job)
    steps = [[e for e in decoder.step() if isinstance(e, Progress)] for _ in range(25)]
    assert [len(events) for events in steps] == [6, *[2] * 23, 6]
    for job, whole in zip(jobs, model.generate(requests), strict=True):
        parts = [event.value.text for events in steps for event in events if event.job is job]
        assert "".join(parts) == whole.choices[0].text
        assert max(len(part.split()) for part in parts) == 3
