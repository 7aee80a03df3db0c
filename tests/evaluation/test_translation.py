"""The translator's reports, against worked examples."""

import math

import pytest
import torch
from sacrebleu import BLEU
from typer.testing import CliRunner

from twinserve.cli import app
from twinserve_models.evaluation.translation.cases import Case, cases_from
from twinserve_models.evaluation.translation.peer import Peer
from twinserve_models.evaluation.translation.quality import quality
from twinserve_models.evaluation.translation.ranking import ranking
from twinserve_models.evaluation.translation.rules import rules
from twinserve_models.evaluation.translation.sampling import consistency, diversity
from twinserve_models.metrics.bleu import corpus_score
from twinserve_models.metrics.names import keeps_names

TEXTS = ["A man in a blue shirt is playing a guitar.", "Two children are swimming in a lake."]


def test_bleu_with_uneven_references_matches_a_worked_example():
    outputs = ["a b c d", "e f g h"]
    references = [["x y", "a b c d"], ["e f g z i j"]]
    precisions = 7 / 8 * 5 / 6 * 3 / 4 * 1 / 2
    brevity = math.exp(1 - (4 + 6) / 8)  # a missing reference is not one of no words
    assert corpus_score(BLEU(), outputs, references) == pytest.approx(
        100 * brevity * precisions**0.25
    )


def test_rows_with_one_source_pool_their_references():
    rows = [{"en": "Hi", "de": "Hallo"}, {"en": "Hi", "de": "Servus"}, {"en": "Bye", "de": " "}]
    assert cases_from(rows, "en") == [Case("Hi", "en", {"de": ["Hallo", "Servus"]})]


@pytest.mark.filterwarnings("ignore:An input array is constant")  # perfect scores have no ranks
def test_quality_is_that_of_the_served_translations(translator, translate):
    own = [Case(text, "en", {"de": [translate(text, targets=["de"])["de"]]}) for text in TEXTS]
    crossed = [Case(a.text, "en", b.references) for a, b in zip(own, own[::-1], strict=True)]
    [perfect], [poor] = quality(translator, own), quality(translator, crossed)
    assert (perfect["BLEU"], perfect["chrF"]) == pytest.approx((100, 100))
    assert poor["BLEU"] < 15


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("Dnes potkal Brown Smitha ve Vídni.", True),
        ("Dnes potkal hnědý Smitha ve Vídni.", False),
        ("Dnes potkal Brown smith ve Vídni.", False),
    ],
)
def test_a_name_is_what_the_reference_takes_over(text, is_kept):
    source, reference = "Today Brown met Smith in Vienna.", "Brown a Smith se sešli ve Vídni."
    assert keeps_names(text, source, [reference]) == is_kept


def test_the_peer_translates_and_judges_joint_samples(translator):
    peer = Peer(torch.device("cpu"))
    case = Case("The house is wonderful.", "en", {"de": ["Das Haus ist wunderbar."], "cs": ["Dům"]})
    [line] = peer.quality([case])
    assert (line["direction"], line["BLEU"]) == ("en-de", pytest.approx(100))
    lines = list(consistency(translator, peer, 12))
    assert [line["direction"] for line in lines] == ["en-de", "en-fr"]
    assert all(line["pseudo-target BLEU"] > 5 for line in lines)  # unrelated sentences get 0 or 1


def test_self_bleu_falls_as_the_temperature_rises(translator):
    cases = [Case(text, "en", {"de": ["Ein Mann spielt Gitarre."]}) for text in TEXTS]
    cold, _, hot = (line["Self-BLEU"] for line in diversity(translator, cases))
    assert cold > hot + 10


def test_ranking_leaves_out_rows_that_cannot_be_scored(translator, caplog):
    rows = [("%d / %d", "%d / %d"), (TEXTS[1], "Zwei Kinder schwimmen in einem See.")]
    lines = list(ranking(translator, [Case(en, "en", {"de": [de]}) for en, de in rows]))
    assert {(line["pairs"], line["won by confidence %"]) for line in lines} == {(1, 100)}
    assert "left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--plot", "missing/plot.png"], {}, "folder that exists"),
        (["--plot", "plot.docx"], {}, ".svg"),
        (["--plot", "plot.png", "--report", "quality"], {}, "--report diversity"),
        ([], {"TWINSERVE_TRANSLATOR": "my-translator"}, "my-translator"),
    ],
)
def test_the_command_refuses_before_it_measures(options, environment, cause):
    result = CliRunner().invoke(app, ["eval", "translation", "test.tsv", *options], env=environment)
    assert cause in str(result.exception)


def test_the_rules_report_switches_off_each_rule_that_fires(translator):
    cases = cases_from([{"en": "Hello, how are you?", "de": "Hallo, wie geht es Ihnen?"}], "en")
    lines = {line["rule"]: line for line in rules(translator, cases)}
    assert (lines["phrasebook"]["fired in 500"], lines["phrasebook"]["worse"]) == (500, 0)
    assert lines["scales"]["fired in 500"] == 0
