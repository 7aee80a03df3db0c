"""Real training runs, on a toy language that a tiny network learns in seconds."""

import os
import random
import signal
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from twinserve.cli import app
from twinserve_models.data.corpus import Corpus, merge_rows
from twinserve_models.errors import DataError
from twinserve_models.kermit.network.canvas import Segment, pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import NetworkShape
from twinserve_models.kermit.translator import Translator
from twinserve_models.training.translator.examples import Examples
from twinserve_models.training.translator.gradients import Compiled, InParts
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.recipe import CorpusFiles, Recipe, read_recipe
from twinserve_models.training.translator.run import load_corpus, open_run
from twinserve_models.training.translator.start import grown_model, new_model
from twinserve_models.translation.requests import TranslationRequest

CPU = torch.device("cpu")
FORMAT_1 = Path(__file__).parents[1] / "checkpoints/format-1/translator"
SIZES = ("width", "heads", "hidden")
LANGUAGES = ("en", "de", "es")
NOUNS = [("dog", "Hund", "perro"), ("man", "Mann", "hombre"), ("bird", "Vogel", "pájaro")]
VERBS = [("runs", "rennt", "corre"), ("eats", "isst", "come"), ("sings", "singt", "canta")]
TIMES = [("today", "heute", "hoy"), ("often", "oft", "mucho"), ("here", "hier", "aquí")]
RECORDS = [
    {language: " ".join(word[n] for word in words) + "." for n, language in enumerate(LANGUAGES)}
    for words in product(NOUNS, VERBS, TIMES)
]
RECIPE = Recipe(
    network=NetworkShape(layers=2, width=32, heads=2, hidden=64, sources_read_targets=False),
    pieces=200,
    warm_start="",
    steps=12,
    warmup_steps=3,
    batch_tokens=256,
    embedding_rate=0.01,
)


def corpora(*languages):
    records = [{key: record[key] for key in languages} for record in RECORDS]
    return [Corpus("toy", 1.0, merge_rows([records]), [])]


def examples(data, recipe):
    model = new_model(data, recipe)
    source, rng = Examples(Mix(data, 0), data[0].rows, model, recipe), random.Random(0)
    return model, [source.draw(rng).segments for _ in range(30)]


def test_the_command_trains_a_translator_that_can_be_evaluated(tmp_path):
    corpus, recipe, out = tmp_path / "toy.tsv", tmp_path / "recipe.toml", tmp_path / "out"
    corpus.write_text("\n".join("\t".join(row) for row in [LANGUAGES, *map(dict.values, RECORDS)]))
    recipe.write_text(
        'pieces = 200\nwarm_start = ""\nsteps = 300\nbatch_tokens = 512\nembedding_rate = 0.01\n'
        "[network]\nlayers = 2\nwidth = 64\nheads = 2\nhidden = 64\n"
    )

    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--device", "cpu"])
        assert result.exit_code == 0, result.exception
        return result.output

    output = run("train", "translator", corpus, "--recipe", recipe, "--out", out)
    assert "validation BLEU" in output
    assert Kermit.load(out).about["trained_languages"] == list(LANGUAGES)
    request = TranslationRequest(text="Bird eats often.", source="en")
    [result] = Translator.load(out, device=CPU).translate([request])
    assert result.translations["es"].text.lower() == "pájaro come mucho."

    reports = ["quality", "one-target", "controls", "ranking", "diversity"]
    options = [f"--report={name}" for name in reports] + ["--plot", tmp_path / "plot.png"]
    output = run("eval", "translation", corpus, "--translator", out, "--source", "en", *options)
    assert all(part in output for part in ["en-es", "tok:13a", "Self-BLEU", "obeyed", "swapped"])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    def run(name, report=lambda _: None):
        return open_run(corpora("en", "de"), RECIPE, tmp_path / name, None, CPU).run(report)

    assert run("unbroken")
    assert not run("broken", lambda r: r.step == 5 and os.kill(os.getpid(), signal.SIGINT))
    assert Kermit.load(tmp_path / "broken").about["steps"] == 5
    assert run("broken")
    unbroken, resumed = (Kermit.load(tmp_path / name).network for name in ("unbroken", "broken"))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


def test_an_anchor_holds_a_network_near_its_first_answers(tmp_path):
    assert open_run(corpora("en", "de"), RECIPE, tmp_path / "old", None, CPU).run(lambda _: None)
    old = Kermit.load(tmp_path / "old")
    source = Segment(0, old.vocabulary.encode("dog eats."), False)
    canvas = pack([[source, Segment(1, [], True)]], CPU)

    def answers(model):
        return model.network.piece_logits(model.network(canvas)).softmax(-1).detach()

    def drift(anchor_tokens):
        recipe = replace(RECIPE, steps=60, anchor_tokens=anchor_tokens)
        out = tmp_path / str(anchor_tokens)
        assert open_run(corpora("en", "de"), recipe, out, old, CPU).run(lambda _: None)
        return (answers(Kermit.load(out)) - answers(old)).abs().sum()

    assert drift(256) < 0.7 * drift(0)
    with pytest.raises(DataError, match="--from"):
        open_run(corpora("en", "de"), replace(RECIPE, anchor_tokens=1), tmp_path / "x", None, CPU)


def test_a_run_never_overwrites_another_translator(tmp_path):
    open_run(corpora("en", "de"), RECIPE, tmp_path, None, CPU)
    with pytest.raises(DataError, match="Choose another --out"):
        open_run(corpora("en", "es"), RECIPE, tmp_path, None, CPU)


def test_validation_is_narrowed_to_the_trained_languages(tmp_path):
    (tmp_path / "train.csv").write_text("en,de\nA dog,Ein Hund")
    (tmp_path / "val.csv").write_text("en,de,fr\nA man,Ein Mann,Un homme")
    corpus = load_corpus(CorpusFiles("toy", ["train.csv"], validation=["val.csv"]), tmp_path)
    assert corpus.validation == [{"en": ["A man"], "de": ["Ein Mann"]}]


def test_adding_a_language_keeps_what_the_checkpoint_knows(translator, translate):
    grown = grown_model(translator.model, corpora("en", "es"), RECIPE)
    assert grown.languages == [*translator.languages, "es"]
    assert "á" in grown.vocabulary.characters
    text = "A woman is reading a book."
    [result] = Translator(grown).translate([TranslationRequest(text=text, targets=["de"])])
    assert result.translations["de"].text == translate(text, targets=["de"])["de"]


@pytest.mark.parametrize(
    ("objective", "languages", "open_segments"),
    [
        ("bilingual", LANGUAGES, [False, True]),
        ("multi_target", LANGUAGES, [False, True, True]),
        ("multi_source", LANGUAGES, [False, False, True]),
        ("multi_target", ["es"], [True]),
        ("joint", LANGUAGES, [True, True, True]),
    ],
)
def test_each_objective_opens_its_own_segments(objective, languages, open_segments):
    recipe, data = replace(RECIPE, objectives={objective: 1.0}), corpora(*languages)
    _, drawn = examples(data, recipe)
    assert max([s.is_open for s in segments] for segments in drawn) == open_segments


@pytest.mark.parametrize(
    ("english", "german", "hidden"),
    [
        ("Hi <b>%(user)s</b>, see {link}", "Siehe {link}, <b>%(user)s</b>", "<%{"),
        ("Pay $1,250.50 or 20%", "Zahle 1 250,50 $ oder 20 %", "0125$%"),
    ],
)
def test_training_hides_what_serving_hides(english, german, hidden):
    data = [Corpus("strings", 1.0, merge_rows([[{"en": english, "de": german}]]), [])]
    recipe = replace(RECIPE, objectives={"bilingual": 1.0})
    model, drawn = examples(data, recipe)
    for source, _ in drawn:
        assert not set(hidden) & set(model.vocabulary.decode(source.tokens))


def test_joint_samples_come_from_the_corpora_that_allow_them():
    plain, news = corpora("en", "de")[0], replace(corpora("en", "es")[0], joint=False)
    mix, rng = Mix([plain, news], 0), random.Random(0)
    assert {tuple(mix.draw(rng, joint=True)[1]) for _ in range(30)} == {("en", "de")}
    assert len({tuple(mix.draw(rng)[1]) for _ in range(30)}) == 2


def test_a_budget_in_minutes_ends_the_run_before_its_steps(tmp_path):
    recipe, reports = replace(RECIPE, steps=10**9, minutes=0.005), []
    assert open_run(corpora("en", "de"), recipe, tmp_path, None, CPU).run(reports.append)
    assert reports[-1].share_done == 1
    assert recipe.rate_scale(100, 0.27, 0) == pytest.approx(0.1 / recipe.decay_share)


def test_a_checkpoint_of_format_1_is_fine_tuned_as_it_was_built(tmp_path):
    old = Kermit.load(FORMAT_1)
    assert open_run(corpora("en", "de"), RECIPE, tmp_path, old, CPU).run(lambda _: None)
    tuned = Translator.load(tmp_path, device=CPU)
    assert tuned.model.network.shape == old.network.shape
    assert not torch.equal(tuned.model.network.piece.weight, old.network.piece.weight)
    [result] = tuned.translate([TranslationRequest(text="Bird eats often.", source="en")])
    assert result.translations["de"].text == "Vogel isst oft."


def test_a_run_records_which_pieces_belong_to_another_language(tmp_path):
    open_run(corpora("en", "de"), RECIPE, tmp_path, None, CPU)
    model = Kermit.load(tmp_path)
    english, german = model.foreignness
    dog, hund = ([token.piece for token in model.vocabulary.encode(w)] for w in ("dog", "Hund"))
    assert english[dog].sum() == 0 < german[dog].sum()
    assert german[hund].sum() == 0 < english[hund].sum()


def test_a_run_records_the_names_of_two_words_that_translators_leave(tmp_path):
    rows = [
        ("{} saw Theresa May", "{} sah Theresa May"),
        ("{} saw the White House", "{} sah das Weiße Haus"),
        ("{} sang Good Morning on a good morning", "{} sang Good Morning am frühen Tag"),
    ]
    records = [{"en": en.format(n), "de": de.format(n)} for en, de in rows for n in range(3)]
    data = [Corpus("news", 1.0, merge_rows([records]), [])]
    open_run(data, RECIPE, tmp_path, None, CPU)
    model = Kermit.load(tmp_path)
    assert model.lexicon.name_pairs == {"Theresa May"}
    assert grown_model(model, corpora("en", "de"), RECIPE).lexicon.name_pairs == {"Theresa May"}


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_growing_keeps_what_the_checkpoint_knows(copies):
    old = Kermit.load(FORMAT_1)
    width, heads, hidden = (copies * getattr(old.network.shape, key) for key in SIZES)
    shape = replace(old.network.shape, layers=5, width=width, heads=heads, hidden=hidden + 64)
    recipe = replace(RECIPE, grow=True, network=shape, pieces=1)
    grown = grown_model(old, corpora("en", "de"), recipe)
    canvas = [Segment(0, old.vocabulary.encode("dog runs"), False), Segment(1, [], True)]

    def outputs(network):
        slots = network(pack([canvas], CPU))
        cases = network.case_logits(slots, torch.tensor([40]))
        return network.piece_logits(slots), network.gap_logits(slots), cases

    before, after = outputs(old.network), outputs(grown.network)
    assert len(grown.network.blocks) == 5
    torch.testing.assert_close(after, before, atol=1e-4, rtol=1e-4)
    with pytest.raises(DataError, match="one whole number"):
        grown_model(
            old,
            corpora("en", "de"),
            replace(recipe, network=replace(shape, width=8 * heads + width)),
        )


def test_the_gpus_step_compiles_one_block_and_the_loss_once_and_learns_like_the_cpus():
    data, graphs = corpora(*LANGUAGES), []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    def gradient(way, **options):
        model = new_model(data, RECIPE)
        step = way(model, Mix(data, 0), replace(RECIPE, batch_tokens=3000), **options)
        for number in range(2):
            model.network.zero_grad()
            step(number)
        return torch.cat([parameter.grad.flatten() for parameter in model.network.parameters()])

    compiled = gradient(Compiled, backend=backend)
    assert len(graphs) == 2
    assert torch.cosine_similarity(compiled, gradient(InParts), 0) > 0.9


@pytest.mark.parametrize(
    ("text", "cause"), [("stepz = 3", "stepz"), ("steps = 0", "steps"), ("steps =", "line 1|end")]
)
def test_a_bad_recipe_names_its_cause(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_recipe(tmp_path / "recipe.toml")
