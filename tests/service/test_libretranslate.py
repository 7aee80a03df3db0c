"""LibreTranslate's protocol, through its Python client and by hand."""

import re
from urllib.error import HTTPError

import pytest
from hypothesis import given
from hypothesis import strategies as st
from libretranslatepy import LibreTranslateAPI

from service.harness import succeed
from twinserve.api.compat.markup import Markup

TRANSLATE = "/libretranslate/translate"
DOG = {"q": "A dog runs.", "source": "en", "target": "de"}


@pytest.fixture
def german(client):
    [result] = succeed(client, "/translate", text=DOG["q"], source="en", targets=["de"])["results"]
    return result["translations"]["de"]["text"]


def test_the_python_client_works(server, german):
    api = LibreTranslateAPI(f"{server.url}/libretranslate")
    assert api.translate(DOG["q"], "en", "de") == german
    [detected] = api.detect("Der Hund ist hier.")
    assert detected["language"] == "de"
    assert 50 < detected["confidence"] <= 100
    assert {"code": "cs", "name": "Czech", "targets": ["en", "de", "fr", "cs"]} in api.languages()


@pytest.mark.parametrize(
    "encoding",
    [
        {"json": DOG},
        {"data": DOG | {"alternatives": "0", "secret": "ignored"}},
        {"params": DOG},
        {"files": {name: (None, value) for name, value in DOG.items()}},
    ],
    ids=["json", "form", "query", "multipart"],
)
def test_every_encoding_is_read(client, german, encoding):
    assert client.post(TRANSLATE, **encoding).json() == {"translatedText": german}


def test_a_list_gives_lists(client, german):
    texts = [DOG["q"], "Le chat est ici.", "123"]
    reply = succeed(client, TRANSLATE, q=texts, source="auto", target="de", alternatives=2)
    assert reply["translatedText"][::2] == [german, "123"]
    assert [found["language"] for found in reply["detectedLanguage"]] == ["en", "fr", "und"]
    for best, others in zip(reply["translatedText"], reply["alternatives"], strict=True):
        assert len(others) <= 2
        assert best not in others


def test_html_keeps_its_markup(client, german):
    page = (
        '<h1 title="A dog > a cat">A dog\n  runs.</h1>\n<script>let a = "A dog runs.";</script>'
        '<p>A <a\nhref="/?a=1&amp;b">man</a> reads &lt;i&gt;<br>a book.</p>'
    )
    text = succeed(client, TRANSLATE, **DOG | {"q": page, "format": "html"})["translatedText"]
    assert text.startswith(
        f'<h1 title="A dog > a cat">{german}</h1>\n<script>let a = "A dog runs.";'
    )
    assert re.findall("<[^>]*>", text) == re.findall("<[^>]*>", page)


def test_no_break_spaces_are_kept():
    page = Markup("<td>&nbsp;</td><td>&nbsp;Hi </td>")
    assert page.rebuild(page.text) == "<td>&nbsp;</td><td>\xa0Hi </td>"


def test_inline_tags_stay_in_their_sentence_and_blocks_end_it():
    page = Markup(
        '<li>Caf&eacute; <b>is</b> <code>x <i>y</i></code></li><li translate="no">No</li>Yes'
    )
    assert page.text == "Café <0>is<1> <2>\nYes"
    assert page.rebuild("<0>a<1> & <2>\n<b>") == (
        '<li><b>a</b> &amp; <code>x <i>y</i></code></li><li translate="no">No</li>&lt;b&gt;'
    )


@given(
    st.lists(
        st.sampled_from(
            ["<p>", "</p>", "<b>", "<br/>", "<pre>", "</pre>", "<!-- -->", "a b", "&amp;", "<p\n>"]
        )
    )
)
def test_markup_survives_a_translation_that_changes_nothing(pieces):
    page = Markup("".join(pieces))
    assert page.rebuild(page.text) == "".join(pieces)


@pytest.mark.parametrize(
    ("body", "says"),
    [(DOG | {"target": "xx"}, "use one of en, de"), ({"q": "Hi"}, "target: field required")],
)
def test_an_error_is_a_400_with_one_string(client, body, says):
    response = client.post(TRANSLATE, json=body)
    assert response.status_code == 400
    assert says in response.json()["error"]


def test_the_key_is_a_field(serve):
    url = str(serve(api_key=["key"]).base_url.join("/libretranslate"))
    assert LibreTranslateAPI(url, api_key="key").translate("123", "en", "de") == "123"
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(url, api_key="wrong").translate("123", "en", "de")
