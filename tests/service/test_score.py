import math
import re
from statistics import fmean

import pytest

from service.harness import error_of, succeed


def test_tokens_join_to_the_text_and_sum_to_its_logprob(client):
    text = "The food is awful 🙂 but the service is nice"
    [result] = succeed(client, "/score", text=text, tokens=True)["results"]
    tokens = result["tokens"]
    assert "".join(token["text"] for token in tokens) == text
    assert sum(token["logprob"] for token in tokens) == pytest.approx(result["logprob"])
    assert result["perplexity"] == pytest.approx(math.exp(-result["logprob"] / len(tokens)))
    assert set(tokens[0]["attributes"]) == set(
        client.get("/models").json()["steering"]["attributes"]
    )


def test_a_list_is_scored_in_order_for_the_named_attributes(client):
    texts = ["A wonderful, moving film.", "A dull and terrible film."]
    good, bad = succeed(client, "/score", text=texts, attributes=["POSITIVE"])["results"]
    assert list(good["attributes"]) == ["positive"]
    assert good["attributes"]["positive"] > 0.5 > bad["attributes"]["positive"]
    assert "tokens" not in good


def test_a_score_does_not_depend_on_its_neighbours(serve):
    client, long_text = serve(), "It was a long day. " * 20
    [alone] = succeed(client, "/score", text="Hi there")["results"]
    _, beside, _ = succeed(client, "/score", text=[long_text, "Hi there", long_text])["results"]
    assert beside["logprob"] == pytest.approx(alone["logprob"], abs=1e-3)
    assert beside["attributes"] == pytest.approx(alone["attributes"], abs=1e-4)


def test_an_error_in_a_list_names_the_item(client):
    error = error_of(client.post("/score", json={"text": ["fine", ""]}), 422)
    assert error["message"].startswith("text[1]: ")
    assert error["param"] == "text[1]"


def test_the_attributes_of_a_text_longer_than_the_context_cover_all_of_it(client):
    good, bad = "It is a wonderful, moving film. " * 120, "It is a dull and awful film. " * 60
    body = {"text": ["Fine.", good + bad], "attributes": ["positive"], "tokens": True}
    assert error_of(client.post("/score", json=body), 422)["message"].startswith("text[1]: ")
    short, long = succeed(client, "/score", **body, windows=True)["results"]
    assert (short["token_count"], long["token_count"]) == (2, 8 * 180 + 1)
    scores = [token["attributes"]["positive"] for token in long["tokens"]]
    weights = [*range(1, 1024), *range(1024 - (len(scores) - 1023), 1024)]
    assert long["attributes"]["positive"] == pytest.approx(fmean(scores, weights))
    assert scores[900] > 0.5 > scores[-2]


def test_words_names_those_that_decide_wherever_their_sentence_stands(client):
    text = "We went in June 🙂. The hotel was dirty and the staff were rude."
    [result] = succeed(client, "/score", text=text, attributes=["negative"], words=True)["results"]
    words = result["words"]
    assert [text[word["start"] : word["end"]] for word in words] == re.findall(r"\w+", text)
    ranked = sorted(words[4:], key=lambda word: -word["attributes"]["negative"])
    assert {word["text"] for word in ranked[:2]} == {"dirty", "rude"}
    [plain] = succeed(client, "/score", text=text, attributes=["negative"])["results"]
    assert "words" not in plain
    assert result["attributes"] == pytest.approx(plain["attributes"], abs=1e-4)


def test_a_word_keeps_its_effect_before_a_contrast(library):
    words = library.score("The food is awful but the service is nice", words=True).words
    ranked = sorted(words, key=lambda word: word.attributes["positive"])
    assert ranked[0].text == "awful"
    assert words[-1].attributes["positive"] > 0


def test_words_has_a_limit_and_takes_a_text_with_none(client):
    assert succeed(client, "/score", text="?!", words=True)["results"][0]["words"] == []
    body = {"text": "a " * 1001, "words": True, "windows": True}
    assert "rates up to 1000" in error_of(client.post("/score", json=body), 422)["message"]


def test_the_command_shows_a_line_for_each_word(run):
    _, *lines = run("score", "A dull film", "-a", "negative", "--words").stdout.splitlines()
    effects = {line.split()[0]: float(line.split()[-1]) for line in lines}
    assert (list(effects), max(effects, key=effects.get)) == (["A", "dull", "film"], "dull")
