"""An option that is declared once reaches the routes, the Python API and the flags."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pytest
import typer
from pydantic import ValidationError
from typer.testing import CliRunner

from service.harness import succeed
from twinserve import InputError, Twinserve
from twinserve.api.options import given_options, with_options
from twinserve.api.validation import Body
from twinserve.cli import app
from twinserve.cli.options import with_flags
from twinserve_models.options import check_options, option, options_of
from twinserve_models.steering.requests import GenerationRequest

DOG = 3290


@dataclass(frozen=True)
class Order:
    size: int = option(2, "How many.", (1, 5))
    heat: float | None = option(None, "How hot.", (0, 1))
    crust: Literal["thin", "thick"] = option("thin", "Which crust.")
    toppings: Sequence[str] = option((), "What goes on it.")
    extra: Mapping[int, float] = option({}, "Slice to amount.")
    boxed: bool = option(False, "In a box.")
    table: int = 0


@with_options(Order)
class OrderBody(Body):
    pass


WANTED = {"size": 3, "heat": 0.5, "crust": "thick", "toppings": ["a"], "extra": {7: 1.5}}


def test_a_body_and_a_command_give_the_same_options():
    body = OrderBody.model_validate(json.loads(json.dumps(WANTED | {"boxed": True})))
    received = []

    @with_flags(Order, renamed={"crust": "--base"})
    def command(options, crust: str = "own"):
        received.append((options, crust))

    own_app = typer.Typer()
    own_app.command()(command)
    flags = "--size 3 --heat 0.5 --base thick --toppings a --extra 7=1.5 --boxed"
    for arguments in (flags.split(), []):
        CliRunner().invoke(own_app, arguments, catch_exceptions=False)
    assert given_options(body, Order) == WANTED | {"boxed": True}
    assert received == [(WANTED | {"boxed": True}, "own"), ({}, "own")]


@pytest.mark.parametrize(
    "bad", [{"size": 6}, {"size": 1.5}, {"size": None}, {"heat": float("nan")}, {"crust": "deep"}]
)
def test_a_body_and_a_request_refuse_the_same_values(bad):
    with pytest.raises(ValidationError):
        OrderBody.model_validate(bad)
    with pytest.raises(InputError) as raised:
        check_options(Order(**bad))
    assert [raised.value.param] == list(bad)


def test_a_field_that_is_no_option_cannot_be_set(client, library):
    assert client.post("/generate", json={"caller": "other"}).status_code == 422
    with pytest.raises(TypeError, match="Unknown option"):
        library.generate(caller="other")


def test_every_option_of_generation_is_everywhere(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    command = typer.main.get_command(app).get_command(None, "generate")
    flags = {name.lstrip("-").replace("-", "_") for each in command.params for name in each.opts}
    for name, declared in options_of(GenerationRequest).items():
        assert schemas["GenerateBody"]["properties"][name]["description"] == declared.help
        assert name in schemas["CompletionBody"]["properties"]
        assert inspect.signature(Twinserve.generate).parameters[name].default == declared.default
        assert name in flags | {"attributes", "banned_words", "messages"}  # -a, --ban and --chat


def test_bias_and_logprobs_act_alike_by_every_way(serve, library, monkeypatch):
    options = {"max_tokens": 2, "logit_bias": {DOG: 100}, "logprobs": 3}
    [served] = succeed(serve(), "/generate", prompt="The", **options)["choices"]
    [own] = library.generate("The", **options).choices
    monkeypatch.setattr("twinserve.cli.batch.flags.load", lambda **_: library)
    flags = f"generate The --max-tokens 2 --logit-bias {DOG}=100 --logprobs 3"
    row = json.loads(CliRunner().invoke(app, flags.split(), catch_exceptions=False).stdout)
    assert served["text"] == own.text == row["continuation"] == " dog dog"
    [score] = library.score_many(["The dog dog"], tokens=True)
    expected = pytest.approx([token.logprob for token in score.tokens[1:]], abs=1e-3)
    assert served["logprobs"]["token_logprobs"] == expected
    assert [token.logprob for token in own.tokens] == expected
    assert [token["logprob"] for token in row["tokens"]] == expected


def test_a_frequency_penalty_grows_with_each_repeat(client):
    body = {"prompt": "The" + " dog" * 10, "temperature": 0, "max_tokens": 8}
    [looping] = succeed(client, "/generate", **body)["choices"]
    [penalised] = succeed(client, "/generate", **body, frequency_penalty=2)["choices"]
    assert looping["text"] == " dog" * 8
    assert 0 < penalised["text"].count(" dog") < 8
    assert "logprobs" not in looping
