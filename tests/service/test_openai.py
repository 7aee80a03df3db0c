"""OpenAI's protocol, through its official client."""

import math

import openai
import pytest

from service.harness import succeed

END, HI = 50256, 17250


@pytest.fixture
def api(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as api:
        yield api


def complete(api, **fields):
    return api.completions.create(**{"model": "gpt2", "max_tokens": 4, "seed": 7} | fields)


def test_the_model_is_listed(api):
    assert [model.id for model in api.models.list()] == ["openai-community/gpt2"]
    for name in ("openai-community/gpt2", "gpt2"):
        assert api.models.retrieve(name).id == "openai-community/gpt2"
    with pytest.raises(openai.NotFoundError, match="only model is openai-community/gpt2"):
        api.models.retrieve("other")


def test_moderations_flag_an_insult_in_a_text_of_any_length(api):
    calm = "The train left the station on time. "
    texts = ["Thank you.", "", f"You stupid idiot. {calm * 130}"]
    results = api.moderations.create(input=texts).results
    assert [result.flagged for result in results] == [False, False, True]
    assert results[2].categories.harassment
    assert results[2].category_applied_input_types.violence == []
    parts = [{"type": "text", "text": text} for text in ("Hello.", "You stupid idiot.")]
    [joined] = api.moderations.create(input=parts).results
    assert joined.category_scores.toxic > 0.5


def test_a_prompts_last_space_changes_only_where_the_space_stands(api):
    fields = {"echo": True, "logprobs": 0, "n": 4}
    bare, spaced = (complete(api, prompt=f"It all began when{end}", **fields) for end in ("", " "))
    for one, other in zip(bare.choices, spaced.choices, strict=True):
        assert one.text == other.text == "".join(other.logprobs.tokens)
    [choice] = complete(api, prompt="It all began when ").choices
    assert f"It all began when {choice.text}" == bare.choices[0].text


@pytest.mark.parametrize(
    ("prompt", "prompts"),
    [
        ("1, 2, 3,", 1),
        (["1, 2, 3,"] * 2, 2),
        ([16, 11, 362, 11, 513, 11], 1),
        ([[362, 11, 513, 11]] * 2, 2),
    ],
)
def test_a_prompt_is_text_or_token_ids_or_a_list_of_either(api, prompt, prompts):
    reply = complete(api, prompt=prompt, n=2, temperature=0, stop=[","], echo=None)
    choices = [(choice.index, choice.text, choice.finish_reason) for choice in reply.choices]
    assert choices == [(index, " 4", "stop") for index in range(2 * prompts)]
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens


def test_the_defaults_are_openais_without_attributes_and_the_tuned_ones_with(api, client):
    body = {"prompt": "The lake", "seed": 7, "max_tokens": 16}
    [plain] = api.completions.create(model="any", prompt="The lake", seed=7).choices
    assert plain.text == succeed(client, "/generate", **body, top_p=1)["choices"][0]["text"]
    [steered] = complete(api, **body, extra_body={"attributes": ["sports"]}).choices
    [native] = succeed(client, "/generate", **body, attributes=["sports"])["choices"]
    assert (steered.text, steered.attributes) == (native["text"], native["attributes"])


def test_echo_with_no_new_tokens_scores_the_prompt(api, client):
    [choice] = complete(api, prompt="Hi there", echo=True, max_tokens=0, logprobs=0).choices
    [score] = succeed(client, "/score", text="Hi there")["results"]
    assert (choice.text, choice.logprobs.text_offset) == ("Hi there", [0, 2])
    assert sum(choice.logprobs.token_logprobs) == pytest.approx(score["logprob"], abs=1e-3)


def test_alternatives_outside_the_nucleus_have_finite_logprobs(api):
    [choice] = complete(api, prompt="1, 2, 3,", top_p=0.1, logprobs=5).choices
    assert "".join(choice.logprobs.tokens) == choice.text
    for token, alternatives in zip(
        choice.logprobs.tokens, choice.logprobs.top_logprobs, strict=True
    ):
        assert len(alternatives) == 5
        assert max(alternatives, key=alternatives.get) == token
        assert all(map(math.isfinite, alternatives.values()))


def test_parts_of_characters_are_five_distinct_candidates(api):
    [choice] = complete(api, prompt="😊😊😊", temperature=0, logprobs=5).choices
    rated = choice.logprobs
    for logprob, alternatives in zip(rated.token_logprobs, rated.top_logprobs, strict=True):
        assert len(set(alternatives.values())) == len(alternatives) == 5
        assert max(alternatives.values()) == logprob


def test_bias_and_penalties_act(api):
    assert complete(api, prompt="The", logit_bias={"3290": 100}).choices[0].text == " dog" * 4
    body = {"prompt": "The" + " dog" * 10, "temperature": 0, "max_tokens": 8}
    assert complete(api, **body).choices[0].text == " dog" * 8
    assert (
        complete(api, **body, frequency_penalty=2, presence_penalty=2).choices[0].text != " dog" * 8
    )


def test_the_request_of_vllms_benchmark_is_taken(api):
    extra = {"repetition_penalty": 1.0, "top_k": -1, "min_tokens": 4, "ignore_eos": True}
    options = {"include_usage": True, "include_obfuscation": False}
    *chunks, last = complete(
        api, prompt="Hi", logprobs=None, stream=True, stream_options=options, extra_body=extra
    )
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("length", 4)


def test_vllms_sampling_fields_act_as_on_the_native_route(api, client):
    body = {"prompt": "The dog, the dog, the", "max_tokens": 8, "seed": 7, "top_p": 1}
    extra = {"top_k": 2, "repetition_penalty": 5}
    [choice] = complete(api, **body, extra_body=extra).choices
    assert choice.text == succeed(client, "/generate", **body, **extra)["choices"][0]["text"]
    assert " dog" not in choice.text
    ending = complete(api, prompt="Hi", logit_bias={END: 100}, extra_body={"min_tokens": 2})
    assert (ending.choices[0].finish_reason, ending.usage.completion_tokens) == ("stop", 3)


def test_endoftext_separates_documents_here_and_is_text_on_the_native_route(api, client):
    def read(prompt):
        reply = complete(api, prompt=prompt, echo=True, max_tokens=0, logprobs=0)
        return reply.choices[0].text, reply.choices[0].logprobs.token_logprobs[-2:]

    text, logprobs = read("Hi<|endoftext|>Hi")
    assert text == "Hi<|endoftext|>Hi"
    assert logprobs == pytest.approx(read([END, HI, END, HI])[1], abs=1e-3)
    assert read("<|endoftext|>Hi")[1] == pytest.approx([None, *read("Hi")[1]], abs=1e-3)
    native = succeed(client, "/generate", prompt="<|endoftext|>", max_tokens=0)
    assert native["usage"]["prompt_tokens"] == 7


def test_a_stream_joins_to_the_whole_and_ends_with_usage(api):
    whole = complete(api, prompt="The lake", logprobs=1)
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = complete(api, prompt="The lake", logprobs=1, **options)
    parts = [chunk.choices[0] for chunk in chunks]
    assert "".join(part.text for part in parts) == whole.choices[0].text
    offsets = [offset for part in parts for offset in part.logprobs.text_offset]
    assert offsets == whole.choices[0].logprobs.text_offset
    assert (last.choices, last.usage.total_tokens) == ([], whole.usage.total_tokens)


@pytest.mark.parametrize(
    "fields",
    [
        {"logit_bias": {"60000": 1}},
        {"prompt": [60000]},
        {"prompt": [-1]},
        {"suffix": "end"},
        {"best_of": 3},
        {"temperature": -1},
    ],
    ids=str,
)
def test_what_cannot_be_done_is_refused_by_name_and_the_server_lives(api, fields):
    with pytest.raises(openai.BadRequestError) as raised:
        complete(api, **{"prompt": "Hi"} | fields)
    assert (raised.value.type, [raised.value.param]) == ("invalid_request_error", list(fields))
    assert complete(api, prompt="Hi", max_tokens=1).choices


def test_a_reply_of_too_many_logprobs_is_refused(api):
    with pytest.raises(openai.BadRequestError, match="320000 log-probabilities"):
        complete(api, prompt=[13] * 1000, n=16, echo=True, logprobs=20, max_tokens=0)


def test_a_failure_in_a_stream_is_raised_by_the_client(serve, models):
    url = serve(api_key=["key"]).base_url.join("/v1")
    with openai.OpenAI(base_url=str(url), api_key="key", max_retries=0) as api:
        with pytest.raises(openai.AuthenticationError):
            api.with_options(api_key="wrong").models.list()
        models.decoders["steering"].step_error = MemoryError()
        with pytest.raises(openai.APIError, match="A job failed"):
            list(complete(api, prompt="Hi", stream=True))
