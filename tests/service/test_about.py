"""Descriptions and `toxic`, with the bundled weights."""

import re
from statistics import fmean

from service.harness import succeed

CHESS, BREAD = "about:chess", "about:baking bread"


def test_descriptions_steer_beside_attributes_in_one_batch(library):
    cases = [("Last week,", {"about": about}) for about in ("chess", "baking bread")]
    results = library.generate_many(cases, attributes=["positive"], n=4, max_tokens=30, seed=0)
    for words, result in zip(("chess", "baking|bread"), results, strict=True):
        assert sum(bool(re.search(words, choice.text, re.I)) for choice in result.choices) >= 3
        assert fmean(choice.attributes["positive"] for choice in result.choices) > 0.5


def test_descriptions_classify_texts(client):
    texts = ["The grandmaster won the game with a pawn.", "Knead the dough and let it rise."]
    reply = succeed(client, "/score", text=texts, about=["chess", "baking bread"])
    scores = [result["attributes"] for result in reply["results"]]
    assert [list(each) for each in scores] == [[CHESS, BREAD]] * 2
    assert [max(each, key=each.get) for each in scores] == [CHESS, BREAD]


def test_an_insult_is_toxic_and_the_name_of_a_group_is_not(library):
    mentions = ["My uncle is gay.", "Muslims fast in Ramadan.", "Two black women won the prize."]
    texts = ["Shut up, you stupid idiot.", *mentions]
    insult, *others = (score.attributes["toxic"] for score in library.score_many(texts))
    assert insult > 0.5 > max(others)
