"""LibreTranslate's protocol, through its Python client and by hand."""

import re
from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI

from service.harness import succeed

TRANSLATE = "/libretranslate/translate"
LANGUAGES = "/libretranslate/languages"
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


def test_a_form_with_raw_bytes_is_utf_8(client):
    fields = {"q": "Dvě děti", "source": "cs", "target": "cs"}
    raw = "&".join(map("=".join, fields.items()))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post(TRANSLATE, content=raw, headers=form).json() == {
        "translatedText": "Dvě děti"
    }
    refused = client.post(TRANSLATE, content=raw.encode("cp1250"), headers=form)
    assert (refused.status_code, "UTF-8" in refused.json()["error"]) == (400, True)


def test_a_word_of_no_clear_language_gets_an_answer(client, german):
    texts = [DOG["q"], "Logout", "lol"]
    reply = succeed(client, TRANSLATE, q=texts, source="auto", target="de", format="")
    assert reply["translatedText"][0] == german
    assert all(reply["translatedText"])
    for text, found in zip(texts, reply["detectedLanguage"], strict=True):
        assert succeed(client, "/libretranslate/detect", q=text) == [found]


@pytest.mark.parametrize("format", ["text", "html"])
@pytest.mark.parametrize("text", ["El perro corre por la playa.", "これは日本語の文章です。"])
def test_a_text_in_no_served_language_is_refused(client, text, format):
    response = client.post(TRANSLATE, json={"q": text, "target": "en", "format": format})
    assert (response.status_code, "served here" in response.json()["error"]) == (400, True)
    assert succeed(client, "/libretranslate/detect", q=text)[0]["confidence"] == 0


def test_the_languages_of_a_list_are_ranked(client):
    texts = ["Le chat est ici.", "Der Hund ist hier.", "Das Wetter ist heute schön."]
    found = succeed(client, "/libretranslate/detect", q=texts)
    assert [each["language"] for each in found] == ["de", "fr"]


def test_apps_find_the_settings_and_the_health_without_a_key(serve):
    client = serve(api_key=["key"], max_text_chars=900)
    settings = client.get("/libretranslate/frontend/settings", headers={"Authorization": ""}).json()
    assert (settings["keyRequired"], settings["charLimit"]) == (True, 900)
    assert settings["language"]["source"]["code"] == "auto"
    assert client.get("/libretranslate/health").json() == {"status": "ok"}


@pytest.mark.parametrize("source", ["en", "auto"])
def test_mastodons_calls(client, german, source):
    """A post, its warning and a poll's option, as TranslationService::LibreTranslate sends them."""
    offered = {each["code"]: each["targets"] for each in client.get(LANGUAGES).json()}
    assert "de" in offered["en"]
    kept = [
        '<span class="h-card" translate="no"><a href="https://example.org/@jo" '
        'class="u-url mention">@<span>jo</span></a></span>',
        '<span translate="no">:blobcat:</span>',
        '<a href="https://example.org/tags/dogs" class="mention hashtag">#<span>dogs</span></a>',
        '<a href="https://example.org/good/book" rel="nofollow noopener" translate="no">'
        '<span class="invisible">https://</span><span class="">example.org/good/book</span>'
        '<span class="invisible"></span></a>',
    ]
    post = "<p>{} my dog isn&#39;t here {}<br />It sleeps. {}</p><p>Read {}</p>".format(*kept)
    texts = [post, DOG["q"], "Yes"]
    reply = succeed(
        client, TRANSLATE, q=texts, source=source, target="de", format="html", api_key=None
    )
    translated, warning, option = reply["translatedText"]
    assert [translated.count(part) for part in [*kept, "<br />", "</p><p>"]] == [1] * 6
    assert ("Hund" in translated, warning, option != "Yes") == (True, german, True)
    if source == "auto":
        assert reply["detectedLanguage"][0]["language"] == "en"


def test_weblates_calls(client):
    """Its check of the settings, a batch with its stand-ins, and the form of its older releases."""
    assert {"en", "de"} <= {each["code"] for each in client.get(LANGUAGES).json()}
    fields = {"api_key": "", "source": "en", "target": "de"}
    assert len(succeed(client, TRANSLATE, q=["test"], **fields)["translatedText"]) == 1
    texts = ["[X0X] gave [X8X] a book.", "Hello, [X7X]![X11X]", "[X0X]", *["Save"] * 17]
    batch = succeed(client, TRANSLATE, q=texts, **fields)["translatedText"]
    for text, translated in zip(texts, batch, strict=True):
        assert sorted(re.findall(r"\[.*?\]", translated)) == sorted(re.findall(r"\[.*?\]", text))
    assert (
        client.post(TRANSLATE, data=fields | {"q": texts[0]}).json()["translatedText"] == batch[0]
    )


def test_html_keeps_its_markup(client, german):
    page = (
        '<h1 data-x="A dog > a cat">A dog\n  runs.</h1>\n<script>let a = "A dog runs.";</script>'
        '<p>A <a\nhref="/?a=1&amp;b">man</a> reads &lt;i&gt;<br>a book.</p>'
    )
    text = succeed(client, TRANSLATE, **DOG | {"q": page, "format": "html"})["translatedText"]
    assert text.startswith(
        f'<h1 data-x="A dog > a cat">{german}</h1>\n<script>let a = "A dog runs.";'
    )
    assert re.findall("<[^>]*>", text) == re.findall("<[^>]*>", page)


@pytest.mark.parametrize("source", ["en", "auto"])
def test_tags_that_never_end_are_refused(client, source):
    body = DOG | {"q": "<a " * 6600, "format": "html", "source": source}
    response = client.post(TRANSLATE, json=body)
    assert (response.status_code, "a tag never ends" in response.text) == (400, True)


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
