import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from recording import Recording
from twinserve_models.errors import LoadError
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.steering.backbone import architectures
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest
from twinserve_models.steering.runners import check, choice

CPU = torch.device("cpu")


@pytest.mark.parametrize("path", ["cpu", "gpu"])
@pytest.mark.parametrize("architecture", architectures.GPU_PRECISIONS)
def test_each_architecture_equals_transformers(
    architecture, path, small_model, device, monkeypatch
):
    if path == "cpu":
        model = small_model(architecture, CPU)
    else:
        # Without a GPU, Triton's interpreter runs the kernels, too slowly for the start-up check.
        monkeypatch.setattr(check, "check_against_reference", lambda *_: None)
        if device == CPU:
            monkeypatch.setattr(choice, "capture_for", lambda _: Recording)
        limits = {"max_sequences": 1, "chunk_tokens": 7, "idle_chunk_tokens": 7}
        model = small_model(architecture, device, has_graphs=True, **limits)
    decoder = model.decoder(1024)
    assert model.fallback is None
    request = GenerationRequest(range(20, 27), max_tokens=2, min_tokens=2, logprobs=0, echo=True)
    [result] = run_to_end(decoder, [model.prepare_generation(request)])
    rated = result.choices[0].tokens
    tokens = torch.tensor([token.id for token in rated])
    stock = AutoModelForCausalLM.from_pretrained(model.name).requires_grad_(False)
    expected = stock(tokens[None]).logits[0, :-1].log_softmax(1).gather(1, tokens[1:, None])[:, 0]
    assert [token.logprob for token in rated[1:]] == pytest.approx(expected, abs=1e-3)


def changed(source, folder, **settings):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    config = Path(folder, "config.json")
    kept = json.loads(config.read_text())
    kept.pop("layer_types", None)
    config.write_text(json.dumps(kept | settings))
    return str(folder)


WINDOW = {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}


@pytest.mark.parametrize(
    ("settings", "feature"),
    [
        (WINDOW, "sliding-window attention"),
        ({"final_logit_softcapping": 30.0}, "soft-capped logits"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "rotary positions"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantised weights"),
    ],
)
def test_a_feature_that_is_not_supported_is_refused(small_model, tmp_path, settings, feature):
    folder = changed(small_model("qwen2", CPU).name, tmp_path, **settings)
    with pytest.raises(LoadError, match=f"uses {feature}"):
        SteeredModel.load(folder, device=CPU)


def test_attention_refuses_a_setting_that_the_table_has_missed(small_model, tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "_UNSUPPORTED", {})
    folder = changed(small_model("qwen2", CPU).name, tmp_path, **WINDOW)
    with pytest.raises(LoadError, match="uses sliding_window"):
        SteeredModel.load(folder, device=CPU)
