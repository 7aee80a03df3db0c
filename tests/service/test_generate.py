import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from service.fake_decoder import Count
from service.harness import error_of, stream_events, succeed
from twinserve.api.generation import GenerationCall
from twinserve.engine.ticket import Ticket
from twinserve.metrics import Metrics
from twinserve_models.runtime.decoding import Progress
from twinserve_models.steering.requests import Choice, GenerationRequest, ScoredToken


def generate(client, **body):
    return succeed(client, "/generate", **{"max_tokens": 8, "seed": 7} | body)


def texts(reply):
    return [choice["text"] for choice in reply["choices"]]


def stream(client, **body):
    body = {"max_tokens": 8, "seed": 7, "stream": True} | body
    with client.stream("POST", "/generate", json=body) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        *chunks, last = stream_events(response)
    assert last == "[DONE]"
    return chunks


def test_a_reply_has_every_promised_field(client):
    reply = generate(client, prompt="The painting", attributes=["Positive"], n=2, min_tokens=8)
    assert set(reply) == {"id", "model", "fingerprint", "seed", "choices", "usage"}
    assert (reply["model"], reply["seed"]) == ("openai-community/gpt2", 7)
    usage = reply["usage"]
    assert 0 <= usage.pop("cached_tokens") <= 2
    assert usage == {"prompt_tokens": 2, "completion_tokens": 16}
    for index, choice in enumerate(reply["choices"]):
        assert (choice["index"], choice["finish_reason"]) == (index, "length")
        assert not choice["text"].startswith("The painting")
        assert 0 <= choice["attributes"]["positive"] <= 1


def test_strength_steers_towards_and_away(client):
    def mean_score(strength):
        reply = generate(
            client, prompt="The food", attributes={"positive": strength}, n=4, max_tokens=16
        )
        return sum(choice["attributes"]["positive"] for choice in reply["choices"]) / 4

    assert mean_score(1) > 0.5 > mean_score(-1)


def test_a_seed_repeats_and_its_choices_differ(client):
    first = generate(client, prompt="Once", n=4, seed=None)
    assert generate(client, prompt="Once", n=4, seed=first["seed"])["choices"] == first["choices"]
    assert len(set(texts(generate(client, prompt="Once", n=4)))) == 4


def test_a_list_gives_n_choices_to_each_prompt_in_order(client):
    reply = generate(client, prompt=["1, 2, 3,", "a, b, c,"], n=2, temperature=0, max_tokens=1)
    assert [choice["index"] for choice in reply["choices"]] == [0, 1, 2, 3]
    assert texts(reply) == [" 4", " 4", " d", " d"]


def test_a_result_does_not_depend_on_its_neighbours(serve):
    client = serve()
    bodies = [
        {"prompt": "The lake", "attributes": ["positive"]},
        {"prompt": "In the last minute of a long game", "attributes": {"sports": 0.5}, "seed": 1},
        {"prompt": "", "max_tokens": 5, "n": 2},
    ]
    alone = [texts(generate(client, **body)) for body in bodies]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda body: texts(generate(client, **body)), bodies)) == alone


@pytest.mark.parametrize("prompt", ["🙂🙂🙂", "Příliš žluťoučký"])
def test_a_stream_joins_to_the_whole_and_splits_no_character(client, prompt):
    body = {"prompt": prompt, "n": 2, "max_tokens": 10, "temperature": 0.3}
    chunks, whole = stream(client, **body), generate(client, **body)
    parts = [choice for chunk in chunks for choice in chunk["choices"]]
    joined = ["".join(part["text"] for part in parts if part["index"] == i) for i in (0, 1)]
    assert joined == texts(whole)
    assert not "".join(joined).isascii()
    assert "\ufffd" not in "".join(joined)
    assert sum(part["finish_reason"] is not None for part in parts) == 2
    assert [chunk for chunk in chunks if "usage" in chunk] == chunks[-1:]
    for count in ("prompt_tokens", "completion_tokens"):
        assert chunks[-1]["usage"][count] == whole["usage"][count]


def test_a_stream_that_is_behind_gets_each_choices_news_in_one_part():
    ticket, job = Ticket("/generate", "anonymous", {}), Count("job")
    ticket.expect([job])
    call = SimpleNamespace(key=ticket.key, ticket=ticket, metrics=Metrics())
    run = GenerationCall(call, GenerationRequest(n=2, logprobs=0))

    def write(index, text, *ending):
        part = Choice(index, text, *ending, tokens=[ScoredToken(0, text, -1)])
        ticket.advance(Progress(job, part))

    async def read():
        updates = run.updates()
        write(0, "a")
        first = await anext(updates)
        for part in [(1, "x"), (0, "bb"), (1, "y"), (0, "c", "length", {"sports": 0.5})]:
            write(*part)
        return first + await anext(updates)

    parts = asyncio.run(read())
    assert [(p["index"], p["text"], p["finish_reason"], p["attributes"]) for p in parts] == [
        (0, "a", None, {}),
        (1, "xy", None, {}),
        (0, "bbc", "length", {"sports": 0.5}),
    ]
    assert parts[2]["logprobs"].text_offset == [1, 3]


def test_no_part_of_a_stop_string_is_sent(client):
    chunks = stream(client, prompt="1, 2, 3,", stop=" 5, 6", temperature=0)
    assert "".join(text for chunk in chunks for text in texts(chunk)) == " 4,"
    assert chunks[-1]["choices"][0]["finish_reason"] == "stop"


def test_an_empty_prompt_starts_a_document(client):
    reply = generate(client, prompt="", min_tokens=8)
    assert reply["usage"] == {"prompt_tokens": 0, "cached_tokens": 0, "completion_tokens": 8}


def test_the_end_of_text_marker_in_a_prompt_is_plain_text(client):
    assert generate(client, prompt="<|endoftext|>", max_tokens=1)["usage"]["prompt_tokens"] > 1


def test_a_tiny_temperature_is_greedy(client):
    tiny = generate(client, prompt="The lake", temperature=1e-40, seed=1)
    assert texts(tiny) == texts(generate(client, prompt="The lake", temperature=0, seed=2))


@pytest.mark.parametrize("streamed", [False, True])
def test_too_long_a_prompt_is_refused_with_the_numbers(client, streamed):
    body = {"prompt": " a" * 1020, "max_tokens": 10, "stream": streamed}
    message = error_of(client.post("/generate", json=body), 422)["message"]
    assert all(number in message for number in ("1020", " 10", "1024"))


def test_an_unknown_attribute_is_refused_with_the_known_ones(client):
    error = error_of(client.post("/generate", json={"attributes": ["happy"]}), 422)
    assert error["param"] == "attributes"
    assert "positive" in error["message"]


def test_fifty_requests_tokenise_at_once(client):
    def count(words):
        return generate(client, prompt=" a" * words, max_tokens=0)["usage"]["prompt_tokens"]

    lengths = [1 + number % 5 for number in range(50)]
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(count, lengths)) == lengths


def test_the_presence_penalty_keeps_a_text_from_repeating(client):
    body = {"prompt": "I like the lake.", "temperature": 0, "max_tokens": 40}
    [free], [penalised] = (texts(generate(client, **body, presence_penalty=p)) for p in (0, 2))
    assert len(set(penalised.split())) > len(set(free.split()))
