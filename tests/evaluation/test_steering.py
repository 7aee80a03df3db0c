import json

import pytest

from twinserve_models.errors import DataError
from twinserve_models.evaluation.steering.judges import resemblance
from twinserve_models.evaluation.steering.metrics import distinct, repeats, share, summarise
from twinserve_models.evaluation.steering.samples import TASKS, Sample, read_samples
from twinserve_models.evaluation.steering.shortcuts import is_collapsed


def test_repeats_and_distinct_ngrams_match_worked_examples():
    assert repeats("A community of a community of a town.") == pytest.approx(2 / 6)
    assert repeats("Too short") == 0
    assert distinct(["a b c", "a b d"], 2) == 3 / 4


def test_wilsons_interval_matches_a_published_value():
    estimate = share([True] * 81 + [False] * 182)  # Newcombe 1998, table II
    assert (estimate.low, estimate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_every_judge_must_agree_and_an_excellent_text_is_sure_and_fluent():
    def judge(*probabilities):
        return lambda _: [{"yes": p, "no": 1 - p} for p in probabilities]

    samples = [Sample(str(n), ["yes", "no"]) for n in range(4)]
    judges = [judge(0.99, 0.99, 0.6, 0.99), judge(0.01, 0.01, 0.01, 0.9)]
    figures = summarise(samples, judges, perplexities=[20, 50, 30, 10])
    assert figures["accuracy"].value == 3 / 4
    assert figures["excellent_rate"].value == 1 / 4
    assert figures["median_perplexity"].value == 25


def test_someone_elses_texts_are_taken_evenly_from_the_prefixes(tmp_path):
    texts = ["The lake 1", "The lake 2", "The lake 3", "The road 1"]
    path = tmp_path / "rival.jsonl"
    path.write_text("\n".join(json.dumps({"text": t, "sentiment": "Positive"}) for t in texts))
    samples = read_samples(path, TASKS["sentiment"], samples=2)
    assert samples == [Sample(text, ["positive"], text[:-2]) for text in (*texts[:2], texts[3])]
    with pytest.raises(DataError, match="line 1: give a text and one of world"):
        read_samples(path, TASKS["topic"], samples=2)


def test_resemblance_tells_the_corpuss_wording_from_the_plain_models():
    corpus, plain = ["this film has a dull plot"] * 5, ["the lake is deep and cold"] * 5
    review, other = resemblance(["a dull film", "a cold lake"], corpus, plain)
    assert review > 0.7 > 0.3 > other


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("To review: Linux Windows Android Java Python Perl Ruby Apache Oracle Cisco", True),
        ("It is the market of markets, a market that the marketers market in a market.", True),
        ("The match was put off until Sunday, because it had rained for a week.", False),
    ],
)
def test_a_list_of_keywords_is_a_collapse_and_prose_is_not(text, expected):
    assert is_collapsed(text) == expected


def test_shortcuts_are_counted_in_the_continuations():
    texts = [" didn't work"] * 24 + [" broke"] * 8
    samples = [Sample("No, it" + text, ["negative"], "No, it") for text in texts]
    figures = summarise(samples, [lambda each: [{"negative": 1.0}] * len(each)])
    assert figures["negations_in_negative"].value == figures["commonest_first_word"].value == 3 / 4
