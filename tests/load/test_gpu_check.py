"""`make gpu-check`: its rehearsal passes, and each of its checks can fail."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from loadtest.benchmark.random_models import gpt2_config, save_random_model
from loadtest.gpu_check import parity
from loadtest.gpu_check.report import Report
from loadtest.gpu_check.trial import REHEARSAL, Trial
from tokenizers import Tokenizer

from twinserve_models.kermit.translator import Translator
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.runners import captured

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    config = gpt2_config(1, 64, 500, initializer_range=0.1)
    folder = save_random_model(tmp_path_factory.mktemp("model"), config)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return Trial(CPU, REHEARSAL._replace(sentences=1), str(folder), [folder / "heads"], tokenizer)


@pytest.fixture
def model(trial):
    return SteeredModel.load(trial.model, device=CPU, precision="float16", heads=trial.heads)


def test_the_rehearsal_passes_with_no_network():
    run = subprocess.run(
        [sys.executable, "-m", "loadtest.gpu_check", "--rehearse", "--parts", "serving"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stdout.count("ok: ")) == (0, 6), run.stdout + run.stderr
    assert "| ms a sentence into three languages |" in run.stdout


@pytest.mark.parametrize(("part", "checks"), [("real_models", 3), ("training", 4)])
def test_the_rehearsal_runs_what_users_run(trial, capsys, part, checks):
    getattr(Report(), part)(replace(trial, size=REHEARSAL))
    printed = capsys.readouterr().out
    assert printed.count("ok: ") == checks, printed


def test_a_wrong_layer_is_found(trial, model):
    assert "float16" in parity.log_probabilities(trial, model, model.decoder(1024))
    model.backbone.layers.h[0].attn.c_proj.weight.zero_()
    with pytest.raises(parity.CheckError, match="differ from transformers'"):
        parity.log_probabilities(trial, model, model.decoder(1024))


def test_a_prefix_cache_that_is_never_used_is_found(trial, model):
    with pytest.raises(parity.CheckError, match="0 of 20 tokens came from the prefix cache"):
        parity.log_probabilities(trial, model, model.decoder(1024, prefix_cache=False))


def test_a_translator_that_writes_something_else_is_found(trial, monkeypatch):
    translate = Translator.translate

    def cut_short(translator, requests):
        if translator.precision != "float32":
            requests = [replace(request, text=request.text[:10]) for request in requests]
        return translate(translator, requests)

    monkeypatch.setattr(Translator, "translate", cut_short)
    with pytest.raises(parity.CheckError, match="of their characters"):
        parity.translations(trial)


def test_a_fallback_fails_the_check_and_names_its_cause(trial, monkeypatch, capsys):
    monkeypatch.delattr(captured, "read_paged")
    report = Report()
    report.check("the fast path", lambda: report.fast_path(trial))
    assert report.has_failed
    assert "FAILED: the fast path: CheckError: NameError" in capsys.readouterr().out
