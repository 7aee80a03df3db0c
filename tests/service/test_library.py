"""The public Python API."""

import subprocess
import sys
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.fake_decoder import Count, FakeDecoder
from service.harness import succeed
from twinserve import GenerateOptions, InputError, ScoreOptions, TranslateOptions, TwinserveError
from twinserve.api.routes.generate import GenerateBody
from twinserve.api.routes.score import ScoreBody
from twinserve.api.routes.translate import TranslateBody
from twinserve_models.runtime.decoding import run_in_order

DOG = "A dog runs on the beach."


def test_it_gives_what_the_server_gives(library, serve):
    client = serve()
    prompts, options = ["The lake", "A"], {"attributes": ["sports"], "max_tokens": 5, "seed": 7}
    choices = succeed(client, "/generate", prompt=prompts, **options)["choices"]
    generated = [result.choices[0].text for result in library.generate_many(prompts, **options)]
    assert generated == [choice["text"] for choice in choices]
    assert library.generate(prompts[0], **options).choices[0].text == generated[0]
    [translated] = succeed(client, "/translate", text=DOG)["results"]
    assert (
        library.translate(DOG).translations["de"].text == translated["translations"]["de"]["text"]
    )
    [scored] = succeed(client, "/score", text=DOG)["results"]
    assert library.score(DOG).attributes == pytest.approx(scored["attributes"], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "body"),
    [(GenerateOptions, GenerateBody), (TranslateOptions, TranslateBody), (ScoreOptions, ScoreBody)],
)
def test_the_options_are_the_fields_of_the_routes(options, body):
    assert set(options.__annotations__) == set(body.model_fields) - {"prompt", "text", "stream"}


def test_a_bad_item_is_an_error_in_its_place(library):
    items = [DOG, "これは日本語の文章です。", None, (DOG, {"targets": "fr", "keep": "beach"})]
    first, japanese, missing, own = library.translate_many(items, targets=["de"])
    assert list(first.translations) == ["de"]
    assert (japanese.param, missing.param) == ("source", "text")
    assert "beach" in own.translations["fr"].text


def test_mistakes_of_the_whole_call_are_raised_at_once(library):
    with pytest.raises(InputError, match="positive"):
        library.score_many([DOG], attributes=["happy"])
    with pytest.raises(InputError, match="belongs to one text"):
        library.translate_many([DOG], known={"de": "Ein Hund."})
    with pytest.raises(InputError, match="_many"):
        library.translate([DOG])
    with pytest.raises(TypeError, match="list of texts"):
        library.score_many(DOG)
    with pytest.raises(TypeError, match="max_tokens"):
        library.generate(max_token=3)


def test_calls_reuse_one_decoder_and_may_overlap(library, loaded_models, monkeypatch):
    expected = library.translate(DOG).translations["de"].text
    with monkeypatch.context() as patch:
        patch.setattr(loaded_models.translator, "decoder", None)
        unfinished = library.translate_many([DOG, f"{DOG} {DOG}"])
        assert next(unfinished).translations["de"].text == expected
    assert library.translate(DOG).translations["de"].text == expected
    assert next(unfinished).translations["de"].text == f"{expected} {expected}"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import twinserve.cli as c; c.app(['--help'], standalone_mode=False)", "torch"),
        ("import twinserve.cli, twinserve.server, twinserve.loading", "sacrebleu"),
    ],
)
def test_the_help_and_the_server_import_no_training_code(code, unwanted):
    code += "; import sys; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    modules = set(output.decode().split())
    assert "twinserve.cli" in modules
    parts = ("training", "evaluation", "data", "metrics")
    assert not modules & {unwanted, *(f"twinserve_models.{part}" for part in parts)}


@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from(["fine", "fails", "refused"]))))
def test_results_and_errors_keep_their_order(kinds):
    jobs = [
        InputError("no") if kind == "refused" else Count(str(i), cost, kind == "fails" or None)
        for i, (cost, kind) in enumerate(kinds)
    ]
    results = run_in_order(FakeDecoder(capacity=10), jobs)
    assert [None if isinstance(result, TwinserveError) else result for result in results] == [
        str(i) if kind == "fine" else None for i, (_, kind) in enumerate(kinds)
    ]


def test_an_endless_source_is_batched_and_read_only_as_needed():
    decoder = FakeDecoder(capacity=9)
    results = run_in_order(decoder, (Count(str(number)) for number in count()))
    assert list(islice(results, 4)) == ["0", "1", "2", "3"]
    assert decoder.batches[0] == ["0", "1", "2"]
    assert len(decoder.joined) <= 9
