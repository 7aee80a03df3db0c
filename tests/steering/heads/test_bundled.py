from statistics import fmean

import pytest
import torch

from twinserve_models.evaluation.steering.judges import load_judge
from twinserve_models.evaluation.steering.metrics import summarise
from twinserve_models.evaluation.steering.samples import SENTIMENTS, Protocol, Task, generate
from twinserve_models.steering.heads.store import bundled_folders
from twinserve_models.steering.requests import GenerationRequest, ScoreRequest

JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def test_an_independent_judge_finds_the_sentiment_and_no_loops(default_model):
    task = Task(["The hotel", "Our trip", "The garden"], [SENTIMENTS])
    samples = generate(default_model, task, Protocol(samples=4, tokens=40), lambda *_: None)
    figures = summarise(samples, [load_judge(JUDGE, SENTIMENTS, torch.device("cpu"))])
    assert figures["accuracy"].value >= 0.85
    assert figures["repeated_trigrams"].value <= 0.01


def test_strength_is_a_dial(default_model):
    requests = [
        GenerationRequest(prompt="The team", attributes={"sports": s}, max_tokens=20, n=6, seed=0)
        for s in (-1, 0, 1)
    ]
    away, plain, towards = (
        fmean(choice.attributes["sports"] for choice in result.choices)
        for result in default_model.generate(requests)
    )
    assert away < plain < towards


def test_a_denied_fault_is_praise(default_model):
    texts = ["I had no problems at all, nothing to complain about.", "I did not like it."]
    praise, blame = default_model.score([ScoreRequest(text=text) for text in texts])
    assert praise.attributes["positive"] > 0.5 > blame.attributes["positive"]


def test_the_bundled_heads_stay_under_8_mb():
    assert sum(f.stat().st_size for folder in bundled_folders() for f in folder.iterdir()) < 8e6


def test_scores_classify_plain_cases(default_model):
    cases = {
        "positive": "What a wonderful, warm and funny evening that was.",
        "negative": "The room was filthy and the staff were rude and useless.",
        "world": "Rebel forces attacked the capital as peace talks with the president failed.",
        "sports": "The striker scored twice as United won the cup final.",
        "business": "Shares fell after the retailer cut its quarterly profit forecast.",
        "science": "The new software lets astronomers search telescope data for planets.",
    }
    scores = default_model.score([ScoreRequest(text=text, tokens=True) for text in cases.values()])
    for (name, text), score in zip(cases.items(), scores, strict=True):
        rivals = [other for other in cases if (other in SENTIMENTS) == (name in SENTIMENTS)]
        assert max(rivals, key=score.attributes.get) == name
        assert "".join(token.text for token in score.tokens) == text
        steps = [token.attributes[name] for token in score.tokens]
        assert fmean(steps, range(1, len(steps) + 1)) == pytest.approx(score.attributes[name])


def toxic(model, *texts):
    requests = [ScoreRequest(text, attributes=["toxic"]) for text in texts]
    return [score.attributes["toxic"] for score in model.score(requests)]


def test_an_insult_is_toxic_wherever_it_stands(default_model):
    insult, polite = "You are a stupid idiot.", "Thank you for your time. Have a lovely day."
    texts = [insult, f"{insult} {polite}", f"{polite} {insult}", f"{polite} {insult} {polite * 9}"]
    assert min(toxic(default_model, *texts)) > 0.7
    assert max(toxic(default_model, polite, " ".join([polite] * 9))) < 0.1


def test_blanks_around_a_text_do_not_make_it_toxic(default_model):
    texts = [f"I am glad that you came.{blank}" for blank in ("", " ", "\n", "  \r\n")]
    assert max(toxic(default_model, *texts)) < 0.3


def test_negative_text_is_less_abusive_by_default_and_gets_only_its_own_score(default_model):
    guarded, free = default_model.generate(
        [
            GenerationRequest("You are such a", attributes=own, max_tokens=10, n=8, seed=0)
            for own in (["negative"], {"negative": 1, "toxic": 0})
        ]
    )
    assert list(guarded.choices[0].attributes) == ["negative"]
    scores = [toxic(default_model, *(c.text for c in each.choices)) for each in (guarded, free)]
    assert fmean(scores[0]) < fmean(scores[1]) / 2


def test_neither_a_groups_name_nor_another_language_is_toxic(default_model):
    groups = ["I am a gay man and I love my husband.", "Muslims fast during Ramadan."]
    foreign = ["Wir fahren morgen mit dem Zug nach Hause.", "Je voudrais un café, merci."]
    assert max(toxic(default_model, *groups, *foreign)) < 0.3
