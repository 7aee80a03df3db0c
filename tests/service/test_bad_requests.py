import codecs
import json

import pytest

from service.harness import error_of


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain"])
@pytest.mark.parametrize("prefix", [b"", codecs.BOM_UTF8])
def test_a_body_is_json_whatever_its_content_type(client, content_type, prefix):
    headers = {"Content-Type": content_type} if content_type else {}
    content = prefix + '{"text": "é&x=1", "tokens": true}'.encode()
    [result] = client.post("/score", content=content, headers=headers).json()["results"]
    assert "".join(token["text"] for token in result["tokens"]) == "é&x=1"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "JSON object"),
        (b"[]", "JSON object"),
        (b"null", "JSON object"),
        (b'{"prompt": "a",}', "column 16"),
        (b'{"prompt": "\xe9"}', "UTF-8"),
        (rb'{"prompt": "\ud83d"}', "not JSON"),
        (b'{"temperature": NaN}', "not JSON"),
        (b'{"temperature": Infinity}', "not JSON"),
        (b'{"attributes": {"positive": 1e999}}', "finite"),
        (b'{"prompt": ' + b"[" * 9 + b"]" * 9 + b"}", "nested more than 8"),
        (b"[" * 100_000, "not JSON"),
        (json.dumps({"prompt": [0] * 50_000}).encode(), "more than 40000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_explained(client, content, says):
    error = error_of(client.post("/generate", content=content), 422)
    assert error["type"] == "invalid_request"
    assert says in error["message"]


@pytest.mark.parametrize(
    ("path", "body", "param", "says"),
    [
        (
            "/generate",
            {"max_token": 5},
            "max_token",
            "the fields are prompt, stream, messages, about, attributes",
        ),
        ("/generate", {"model": "other"}, "model", "unknown field"),
        ("/generate", {"max_tokens": "5"}, "max_tokens", "should be an integer"),
        ("/generate", {"n": True}, "n", "should be an integer"),
        ("/generate", {"top_p": 2}, "top_p", "less than or equal to 1"),
        ("/generate", {"prompt": 5}, "prompt", "should be a string or a list"),
        ("/generate", {"prompt": []}, "prompt", "at least 1 item"),
        ("/generate", {"prompt": ["a", 5]}, "prompt[1]", "should be a string"),
        ("/generate", {"attributes": {"positive": "x"}}, "attributes.positive", "a number"),
        ("/generate", {"n": 17}, "n", "the limit is 16"),
        ("/generate", {"prompt": ["a"] * 129}, "prompt", "the limit is 128"),
        ("/generate", {"prompt": ["a"] * 3, "n": 16, "max_tokens": 999}, None, "limit is 32768"),
        ("/score", {}, "text", "required"),
        ("/score", {"text": "a" * 20_001}, "text", "the limit is 20000"),
        ("/translate", {"text": [{"txt": "a"}]}, "text[0].txt", "the fields are text, source"),
        ("/translate", {"text": [{"source": "en"}]}, "text[0].text", "required"),
        ("/translate", {"text": [5]}, "text[0]", "should be a string or an object"),
        ("/translate", {"text": "a", "beams": 9}, "beams", "8"),
        ("/translate", {"text": "a", "decoding": "beam"}, "decoding", "'serial'"),
        ("/score/translations", {"items": [{"text": "a"}]}, "items[0].translations", "required"),
    ],
)
def test_a_bad_field_is_named(client, path, body, param, says):
    error = error_of(client.post(path, json=body), 422)
    assert error["param"] == param
    assert says in error["message"]


def test_unknown_routes_and_methods_get_the_same_error_shape(client):
    assert error_of(client.get("/nothing"), 404)["type"] == "not_found"
    response = client.get("/generate")
    assert error_of(response, 405)["message"] == "This route takes POST."
    assert response.headers["Allow"] == "POST"
