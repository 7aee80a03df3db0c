import math
from collections import defaultdict
from dataclasses import replace

import pytest
import torch

from twinserve_models.errors import LoadError
from twinserve_models.runtime.decoding import Failed, Finished, run_to_end
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest as Request
from twinserve_models.steering.requests import ScoreRequest


@pytest.fixture(scope="module")
def tiny_model(tiny_llama):
    return SteeredModel.load(tiny_llama, device=torch.device("cpu"))


def prepare(model, request):
    is_score = isinstance(request, ScoreRequest)
    return model.job_factory.score(request) if is_score else model.prepare_generation(request)


def stream(model, requests):
    """Let one request join at each step; give the parts that each sent, and how each ended."""
    decoder, jobs = model.decoder(), [prepare(model, request) for request in requests]
    waiting, parts, ends = list(jobs), defaultdict(list), {}
    while len(ends) < len(jobs):
        if waiting:
            decoder.add(waiting.pop(0))
        for event in decoder.step():
            if isinstance(event, Finished | Failed):
                ends[event.job] = event.error if isinstance(event, Failed) else event.value
            else:
                parts[event.job].append(event.value)
    assert decoder.load.used_tokens == 0
    return [parts[job] for job in jobs], [ends[job] for job in jobs]


def texts(generation):
    return [choice.text for choice in generation.choices]


def test_a_job_gives_the_same_result_alone_and_in_a_mixed_batch(exact_model):
    requests = [
        Request(prompt="The lake", attributes=["positive"], max_tokens=9, n=2, seed=1),
        ScoreRequest(text="It was a long and very dull afternoon. " * 9),
        Request(
            prompt="In brief", attributes={"sports": 0.5, "negative": -1}, max_tokens=6, seed=2
        ),
        Request(prompt=[464, 3290], max_tokens=7, seed=3),
        ScoreRequest(text="Hi there"),
        Request(attributes=["science"], preset="paper", max_tokens=4, seed=4),
    ]
    for request, mixed in zip(requests, stream(exact_model, requests)[1], strict=True):
        [alone] = stream(exact_model, [request])[1]
        if isinstance(request, ScoreRequest):
            assert mixed.logprob == pytest.approx(alone.logprob, abs=1e-3)
            assert mixed.attributes == pytest.approx(alone.attributes, abs=1e-4)
        else:
            assert texts(mixed) == texts(alone)


def test_a_seed_repeats_its_choices_differ_and_strength_zero_is_the_plain_model(exact_model):
    plain = Request(prompt="The road", max_tokens=6, n=4, seed=7)
    first, second = exact_model.generate([plain, replace(plain, attributes={"world": 0})])
    assert texts(first) == texts(second)
    assert len(set(texts(first))) == 4
    assert (first.prompt_tokens, first.completion_tokens) == (2, 24)


def test_a_choice_is_scored_as_its_whole_text_would_be(exact_model):
    request = Request(prompt="The soup", attributes=["positive"], max_tokens=5, seed=1)
    [choice] = exact_model.generate([replace(request, echo=True, logprobs=0)])[0].choices
    [score] = exact_model.score([ScoreRequest(text=choice.text, attributes=["positive"])])
    assert choice.attributes == pytest.approx(score.attributes, abs=1e-4)
    assert sum(token.logprob for token in choice.tokens) == pytest.approx(score.logprob, abs=1e-3)


def test_streamed_parts_hold_whole_characters_and_join_to_the_result(default_model):
    prompts = ("🙂🙂🙂🙂🙂", "Příliš žluťoučký kůň. Příliš žluťoučký kůň. Příliš")
    requests = [Request(prompt=p, max_tokens=7, temperature=0, logprobs=1) for p in prompts]
    for parts, result in zip(*stream(default_model, requests), strict=True):
        [choice] = result.choices
        assert "".join(part.text for part in parts) == choice.text
        assert "".join(token.text for token in choice.tokens) == choice.text
        assert not choice.text.isascii()
        assert "\ufffd" not in choice.text
        assert [part.finish_reason for part in parts] == [None] * (len(parts) - 1) + ["length"]


def test_a_stop_string_is_never_sent_even_in_logprobs(default_model):
    request = Request(prompt="1, 2, 3,", stop=" 5, 6", temperature=0, logprobs=0)
    [parts], [result] = stream(default_model, [request])
    assert "".join(part.text for part in parts) == " 4,"
    assert [token.text for part in parts for token in part.tokens] == [" 4", ","]
    assert result.choices[0].finish_reason == "stop"


def test_echo_gives_finite_logprobs_of_the_prompt(default_model):
    requests = [
        Request(prompt="Hi 🙂", echo=True, max_tokens=0, logprobs=5, n=2),
        Request(prompt=[17250], echo=True, max_tokens=2, logprobs=5, top_p=0.1),
    ]
    text, ids = (result.choices[-1] for result in default_model.generate(requests))
    assert "".join(token.text for token in text.tokens) == text.text == "Hi 🙂"
    assert ids.tokens[0].logprob is None
    for token in [*text.tokens, *ids.tokens[1:]]:
        assert len(token.alternatives) == 5
        assert all(map(math.isfinite, [token.logprob, *dict(token.alternatives).values()]))


def test_bias_penalties_and_min_tokens_act_on_the_logits(tiny_model):
    end = tiny_model.backbone.vocabulary.start
    [word] = tiny_model.backbone.vocabulary.encode(" day")[1:]
    greedy = Request(prompt="the", max_tokens=60, min_tokens=60, temperature=0, logprobs=0)
    ended, stuck, barred, *varied = (
        [token.id for token in result.choices[0].tokens]
        for result in tiny_model.generate(
            [
                replace(greedy, logit_bias={end: 100}, min_tokens=3),
                replace(greedy, logit_bias={word: 100}),
                replace(greedy, logit_bias={word: 100}, no_repeat_ngram=3),
                replace(greedy, frequency_penalty=2, presence_penalty=2),
                replace(greedy, repetition_penalty=10),
            ]
        )
    )
    assert len(ended) == 3
    assert set(stuck) == {word}
    assert barred[:3] == [word] * 3 != barred[1:4]
    assert [len(set(tokens)) for tokens in varied] == [60, 60]


def test_choices_that_do_not_fit_the_cache_together_write_the_same(tiny_model):
    job = tiny_model.prepare_generation(Request(prompt="the day", max_tokens=200, n=5, seed=0))
    cramped, roomy = (run_to_end(tiny_model.decoder(size), [job])[0] for size in (512, 2000))
    assert texts(cramped) == texts(roomy)
    with pytest.raises(LoadError, match="at least 512"):
        tiny_model.decoder(511)


def test_choices_share_their_prompt_and_dropping_frees_all(tiny_model):
    decoder = tiny_model.decoder(512)
    job = tiny_model.prepare_generation(Request(prompt=[7] * 300, max_tokens=10, n=4))
    other = tiny_model.prepare_generation(Request(prompt=[7] * 300))
    decoder.add(job)
    decoder.step()
    assert decoder.load.used_tokens == 299 + 4 * 10
    assert not decoder.has_room(other)
    decoder.drop(job)
    decoder.drop(job)
    assert decoder.has_room(other)
    assert (decoder.load.used_tokens, decoder.step()) == (0, [])


def test_a_long_text_stalls_neither_a_stream_nor_a_short_text(tiny_model):
    writer, long, short = jobs = [
        prepare(tiny_model, Request(max_tokens=30, min_tokens=30, logprobs=0)),
        prepare(tiny_model, ScoreRequest(text=" day" * 500)),
        prepare(tiny_model, ScoreRequest(text="the day")),
    ]
    decoder, steps = tiny_model.decoder(), []
    for job in [*jobs, *[None] * 8]:
        if job:
            decoder.add(job)
        steps.append([event.job for event in decoder.step()])
    assert all(writer in step for step in steps)
    assert short in steps[2]
    assert next(n for n, step in enumerate(steps) if long in step) > 6


def test_a_job_that_raises_in_a_batch_fails_alone(tiny_model, monkeypatch):
    requests = [Request(prompt=[5, token], max_tokens=6, seed=1) for token in (6, 7, 8)]
    expected = tiny_model.generate(requests)
    read = Backbone.read

    def run_out_of_memory(backbone, rows, cache):
        if ((rows.tokens == 7) & (rows.positions == 1)).any():
            raise torch.OutOfMemoryError
        return read(backbone, rows, cache)

    monkeypatch.setattr(Backbone, "read", run_out_of_memory)
    first, guilty, last = stream(tiny_model, requests)[1]
    assert isinstance(guilty, torch.OutOfMemoryError)
    assert [texts(first), texts(last)] == [texts(result) for result in expected[::2]]


def test_a_text_that_overflows_fails_alone(tiny_llama):
    model = SteeredModel.load(tiny_llama, device=torch.device("cpu"))
    model.backbone.embeddings[7] = torch.nan
    requests = [
        Request(prompt=[5, token, 9], max_tokens=3, logit_bias={7: -100}) for token in (6, 7, 7)
    ]
    fine, *spoilt = stream(model, requests)[1]
    assert fine.completion_tokens > 0
    assert [type(error) for error in spoilt] == [FloatingPointError] * 2


def test_ignore_eos_writes_on_past_the_end_of_a_text(tiny_model):
    end = tiny_model.backbone.vocabulary.start
    request = Request(prompt="the", max_tokens=5, logit_bias={end: 100}, ignore_eos=True)
    for result in tiny_model.generate([request, replace(request, logprobs=0)]):
        [choice] = result.choices
        assert (choice.text, choice.finish_reason, result.completion_tokens) == ("", "length", 5)


def test_a_whole_reply_sends_one_part_and_equals_the_stream(default_model):
    request = Request(prompt="🙂🙂🙂", attributes=["positive"], max_tokens=9, n=2, seed=0)
    parts, results = stream(default_model, [request, replace(request, streamed=False)])
    assert len(parts[1]) == 1
    assert results[0].choices == results[1].choices


def test_parts_of_characters_are_distinct_candidates_and_the_chosen_one_comes_once(default_model):
    request = Request(prompt="😊😊😊", max_tokens=4, temperature=0, logprobs=5)
    [choice] = default_model.generate([request])[0].choices
    assert "" in [token.text for token in choice.tokens]
    for token in choice.tokens:
        assert len(dict(token.alternatives)) == 5
        assert token.alternatives[0] == (token.text, token.logprob)
