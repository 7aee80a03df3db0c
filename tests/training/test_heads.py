import json
import random
import re
import signal

import pytest
import torch
from typer.testing import CliRunner

from twinserve.cli import app
from twinserve_models.data.cleaning import clean_text
from twinserve_models.data.features import Features, cached_features
from twinserve_models.data.labelled import (
    Example,
    attribute_name,
    check_labels,
    distinct_texts,
    read_labelled,
)
from twinserve_models.errors import DataError, LoadError
from twinserve_models.evaluation.steering.classification import classify
from twinserve_models.steering.heads.store import load_heads
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import ScoreRequest
from twinserve_models.training import native
from twinserve_models.training.heads.trainer import HeadRecipe, train_head

WORDS = {"Glad": ["good", "fine", "lovely", "great"], "SAD ": ["bad", "awful", "poor", "dreadful"]}


@pytest.fixture
def moods(tmp_path):
    """An unbalanced sheet with a title, saved as Excel saves Unicode text."""
    rng = random.Random(0)
    labels = ["Glad"] * 150 + ["SAD "] * 30
    rows = [
        f"{number}\tthe day was {' '.join(rng.choices(WORDS[label], k=6))}\t{label}"
        for number, label in enumerate(labels)
    ]
    path = tmp_path / "moods.txt"
    path.write_text("\r\n".join(["Diary", "", "id\tEntry\tMood", *rows]), encoding="utf-16")
    return path


def twinserve(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_sheet_becomes_attributes_that_steer_a_llama(moods, tiny_llama, tmp_path):
    out = tmp_path / "heads"
    output = twinserve("train", "heads", moods, "--out", out, "--model", tiny_llama)
    assert "labels weighted equally: 100%" in output
    assert "[sad] I think" in output
    assert not (out / ".work").exists()
    model = SteeredModel.load(tiny_llama, device=torch.device("cpu"), heads=[out])
    [score] = model.score([ScoreRequest(text="the day was awful poor bad")])
    assert score.attributes["sad"] > 0.5
    assert sum(score.attributes.values()) == pytest.approx(1, abs=0.01)

    common = ("eval", "steering", "--task", "topic", "--attribute", "glad", "--attribute", "sad")
    common += ("--topic-judge", moods, "--perplexity-judge", tiny_llama, "--samples", 100)
    common += ("--prefix", "the day was", "--model", tiny_llama, "--heads", out)
    saved = tmp_path / "texts.jsonl"
    figures = json.loads(twinserve(*common, "--save", saved, "--corpus", moods))
    assert figures["texts"] == 200
    assert figures["accuracy"]["value"] >= 0.7  # about 0.82, by the CPU; chance is 0.5
    assert json.loads(twinserve(*common, "--strength", 2))["accuracy"]["value"] >= 0.8
    del figures["corpus_resemblance"]
    assert json.loads(twinserve(*common, "--texts", saved)) == figures
    assert json.loads(twinserve(*common[:-2], "--only-heads", out)) == figures


def test_heads_are_replaced_only_by_their_like(moods, tiny_llama, tiny_gpt2, tmp_path):
    out = tmp_path / "heads"
    command = ["train", "heads", moods, "--out", out, "--max-rows", 20, "--model"]
    twinserve(*command, tiny_llama)
    before = (out / "checkpoint.json").read_bytes()
    for rest in ([tiny_llama, "--prefix", "my_"], [tiny_gpt2]):
        with pytest.raises(LoadError, match="heads for glad, sad, which this would replace"):
            twinserve(*command, *rest)
    assert (out / "checkpoint.json").read_bytes() == before
    twinserve(*command, tiny_llama, "--seed", 1)
    assert (out / "checkpoint.json").read_bytes() != before


def test_the_classifier_figure_is_that_of_score(default_model):
    texts = ["A joy.", "Dull, dull, dull.", "The bus is late<br />again.", "Not bad at all!"]
    examples = [Example(text, "positive", "") for text in texts]
    scores = default_model.score([ScoreRequest(text=text) for text in texts])
    for example, score in zip(examples, scores, strict=True):
        result = classify(default_model, [example], lambda *_: None)
        assert result.value == (score.attributes["positive"] > 0.5)
    with pytest.raises(DataError, match=r"labels \(positive, sports\) must belong to one"):
        classify(default_model, [*examples, Example("Goal!", "sports", "")], lambda *_: None)


def test_a_data_set_is_measured_by_the_classifier_that_it_teaches(moods, tmp_path):
    test = tmp_path / "test.csv"
    test.write_text("text,label\na lovely one,glad\nan awful one,sad\na poor one,glad\n")
    figures = json.loads(twinserve("eval", "classifier", test, "--fit", moods, "--fit-rows", 40))
    assert figures["fitted_to"] == 40
    assert figures["accuracy"]["value"] == pytest.approx(2 / 3, abs=0.001)
    test.write_text("text,label\na lovely one,glad\nan odd one,puzzled\n")
    with pytest.raises(DataError, match="labelled only glad, sad"):
        twinserve("eval", "classifier", test, "--fit", moods)


def test_a_recipe_trains_heads_that_the_evaluations_take(moods, tiny_llama, tmp_path):
    recipe, out = tmp_path / "recipe.toml", tmp_path / "heads"
    source = '{ file = "moods.txt", rows = 40, max_tokens = 16 }'
    recipe.write_text(f'terms = "Mine."\n[[heads]]\nsteps = 80\nwidth = 8\nsources = [{source}]')
    output = twinserve("train", "heads", recipe, "--out", out, "--model", tiny_llama)
    assert "glad: trained on 18" in output
    assert (load_heads(out).terms, load_heads(out).heads[0].width) == ("Mine.", 8)
    figures = twinserve("eval", "classifier", moods, "--model", tiny_llama, "--heads", out)
    assert json.loads(figures)["texts"] == 180
    assert json.loads(figures)["accuracy"]["value"] > 0.8

    recipe.write_text(recipe.read_text().replace("steps", "epochs"))
    with pytest.raises(DataError, match=r"recipe.toml: .*'epochs'"):
        twinserve("train", "heads", recipe, "--out", out, "--model", tiny_llama)


def test_a_recipe_goes_on_from_a_head_with_templates_and_drops_a_label(moods, tiny_llama, tmp_path):
    def train(out, head, source=""):
        sources = f'[{{ file = "moods.txt", rows = 40, max_tokens = 16 }}, {source}]'
        recipe = tmp_path / "recipe.toml"
        recipe.write_text(f'terms = ""\n[[heads]]\nsteps = 9\n{head}\nsources = {sources}')
        return twinserve("train", "heads", recipe, "--out", tmp_path / out, "--model", tiny_llama)

    train("first", "width = 8")
    filled = '{ templates = ["a {}"], fill = ["b", "c"], label = "sad", rows = 9, max_tokens = 4 }'
    output = train("second", 'start = "first"\ndrop = ["glad"]\nneutral = [" the"]', filled)
    assert "sad: trained on 20" in output
    [head] = load_heads(tmp_path / "second").heads
    assert (head.labels, head.width) == (["sad"], 8)
    with pytest.raises(LoadError, match="second has no head for glad, sad"):
        train("third", 'start = "second"')


def test_adapt_with_data_trains_by_each_bundled_recipe(moods, tiny_llama, tmp_path, monkeypatch):
    (recipe := tmp_path / "gpt2-moods/recipe.toml").parent.mkdir()
    source = '{ file = "moods.txt", rows = 40, max_tokens = 16 }'
    recipe.write_text(f'terms = "Ours."\n[[heads]]\nsteps = 9\nsources = [{source}]')
    monkeypatch.setattr(native, "BUNDLED", tmp_path)
    flags = ("--data", tmp_path, "--texts", 20, "--out", out := tmp_path / "out")
    twinserve("adapt", "--model", tiny_llama, *flags)
    model = SteeredModel.load(tiny_llama, device=torch.device("cpu"), heads=[out])
    assert (list(model.attributes), model.head_sets[0].terms) == (["glad", "sad"], "Ours.")
    assert model.load_encoder() is None
    assert not (out / ".work").exists()


def test_a_head_learns_from_its_own_texts_as_another_model_labels_them(moods, tiny_llama, tmp_path):
    source = '{ file = "moods.txt", rows = 40, max_tokens = 16 }'

    def train(out, rest=""):
        recipe = tmp_path / "recipe.toml"
        recipe.write_text(f'terms = ""\n[[heads]]\nsteps = 9\nsources = [{source}]\n{rest}')
        return twinserve("train", "heads", recipe, "--out", tmp_path / out, "--model", tiny_llama)

    feedback = """[heads.feedback]
        texts = 10
        openings = ["the day"]
        labeller = "google/flan-t5-small"
        question = "{} Is this good or bad?"
        answers = { glad = "good", sad = "bad" }
        sure = { glad = 0, sad = 1 }
    """
    train("first")
    output = train("second", f'start = "first"\n{feedback}')
    assert re.findall(r"(\w+): trained on (\d+)", output) == [("glad", "27"), ("sad", "18")]
    again = f"width = 8\n[[heads]]\nsteps = 8\nsources = [{source}]"
    unsure = train("third", f"{again}\n{feedback.replace('glad = 0', 'glad = 1')}")
    assert re.findall(r"trained on (\d+)", unsure) == ["27", "27"]
    assert [head.width for head in load_heads(tmp_path / "third").heads] == [8]
    with pytest.raises(DataError, match="`feedback` needs a `start`"):
        train("fourth", feedback)
    with pytest.raises(DataError, match="an entry for each of the head's labels"):
        train("fifth", f'start = "first"\n{feedback.replace(", sad = 1", "")}')


@pytest.mark.parametrize("typed", ["Very good", " VERY\xa0GOOD.", "very  good\u200b"])
def test_a_label_has_one_name_however_it_was_typed(typed):
    assert attribute_name(typed) == "very_good"


def test_a_bundled_name_is_refused_before_training(tiny_gpt2, tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("".join(f"text number {n},{['Positive', 'other'][n % 2]}\n" for n in range(40)))
    with pytest.raises(LoadError, match=r"'positive' is already a bundled attribute.*--prefix"):
        twinserve("train", "heads", path, "--out", tmp_path / "out", "--model", tiny_gpt2)


def test_columns_are_found_by_content_or_asked_for(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("".join(f"this is row {n},{'AB'[n % 2]},{'xyz'[n % 3]}\n" for n in range(30)))
    with pytest.raises(DataError, match="choose a column with --label-column"):
        read_labelled(path)
    examples = read_labelled(path, label_column="3")
    assert (len(examples), examples[0].text, examples[0].label) == (30, "this is row 0", "x")
    with pytest.raises(DataError, match=r"line 3: only 9 text.* 'z'"):
        check_labels(examples[:-1], path, max_rows=100)


@pytest.mark.parametrize(("other", "labels"), [("EU", {"eu", "na"}), ("Good", {"good"})])
def test_na_is_a_label_among_codes_and_missing_among_words(tmp_path, caplog, other, labels):
    path = tmp_path / "data.csv"
    path.write_text(
        "text,label\n" + "".join(f"row {n},{[other, 'NA'][n % 2]}\n" for n in range(30))
    )
    assert {example.label for example in read_labelled(path)} == labels
    assert ("NA is read as a label" if "na" in labels else "Skipped 15") in caplog.text


def test_a_repeated_text_counts_once_and_a_disputed_one_not_at_all(caplog):
    rows = [("a", "x"), ("b", "x"), ("a", "x"), ("b", "y"), ("b", "x")]
    examples = [Example(text, label, f"line {n}") for n, (text, label) in enumerate(rows, 1)]
    assert distinct_texts(examples) == examples[:1]
    assert "Skipped 1 text(s) with conflicting labels, first at line 2 and line 4" in caplog.text


def test_a_folder_for_each_label(tmp_path):
    files = {"Good/1.txt": "a\nb", "Good/2.txt": "c", "Good/._2.txt": "x", "bad/all.txt": "d\n\ne"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = [(example.text, example.label) for example in read_labelled(tmp_path)]
    assert found == [("a\nb", "good"), ("c", "good"), ("d", "bad"), ("e", "bad")]


@pytest.mark.parametrize(
    ("published", "clean"),
    [
        ("Fine.<br /><br />Ann #39;s &lt;b&gt;best&lt;/b&gt; yet", "Fine.\n\nAnn's best yet"),
        ("Rates rise (AP) AP - Banks paid\\more, \\$5.", "Rates rise. Banks paid more, $5."),
        ("Oil falls NEW YORK (Reuters) - Prices slid.", "Oil falls. Prices slid."),
        ("\x1b[32mAll good\x1b[0m\0", "All good"),
        ("<p>Use the <Enter> key, <cite>twice</cite>", "Use the <Enter> key, twice"),
        ("I <3 this, 2 < 3 - really", "I <3 this, 2 < 3 - really"),
    ],
)
def test_markup_and_newswire_credits_are_removed(published, clean):
    assert clean_text(published) == clean


def test_features_are_read_once(tiny_llama, tmp_path, monkeypatch):
    backbone = SteeredModel.load(tiny_llama, device=torch.device("cpu")).backbone
    [first] = cached_features(backbone, ["the day was good"], 2, tmp_path, lambda *_: None)
    monkeypatch.delattr(type(backbone), "read_texts")
    [again] = cached_features(backbone, ["the day was good"], 2, tmp_path, lambda *_: None)
    assert len(first.tokens) == 3
    assert torch.equal(first.states, again.states)


def test_an_interrupted_training_resumes_to_the_same_head(tmp_path):
    examples = {
        label: [Features(torch.randint(9, (5,)), torch.randn(5, 8).half()) for _ in range(4)]
        for label in "abc"
    }
    embeddings, recipe, steps = torch.randn(9, 8), HeadRecipe(width=4, steps=8), []

    def interrupt(stage, done, total):
        steps.append(done)
        if done == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train_head(examples, embeddings, recipe, tmp_path / "a", interrupt)
    resumed = train_head(examples, embeddings, recipe, tmp_path / "a", interrupt)
    unbroken = train_head(examples, embeddings, recipe, tmp_path / "b", lambda *_: None)
    assert steps == list(range(1, 9))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


def test_a_few_rows_get_a_message_in_place_of_an_accuracy(moods, tiny_llama, tmp_path):
    flags = ("--out", tmp_path / "heads", "--model", tiny_llama, "--max-rows", 30)
    output = twinserve("train", "heads", moods, *flags)
    assert "The data is too small: 30 texts" in output
    assert "%" not in output.partition("[")[0]
