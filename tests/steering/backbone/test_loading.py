import hashlib
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch

from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import default_model as default_name
from twinserve_models.steering.backbone.pretrained import load_pretrained
from twinserve_models.steering.heads.choice import choose_heads
from twinserve_models.steering.heads.encoder import DEFAULT_ENCODER
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import (
    BUNDLED_HEADS,
    bundled_folders,
    load_heads,
    save_heads,
)
from twinserve_models.steering.model import SteeredModel, download
from twinserve_models.steering.requests import GenerationRequest, ScoreRequest

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def guided(tiny_gpt2):
    return SteeredModel.load(tiny_gpt2, device=CPU, precision="float32")


def test_the_default_backbone_follows_the_device():
    assert default_name(CPU) == "openai-community/gpt2"
    assert default_name(torch.device("cuda")) == "openai-community/gpt2-large"


def test_a_larger_gpt2_is_guided_unless_its_heads_were_adapted(tmp_path):
    small = load_heads(BUNDLED_HEADS)
    large = replace(small.backbone, name="large", identity="large")
    adapted = replace(small, backbone=large, folder=tmp_path)

    def chosen(*own):
        return {heads.folder for heads in choose_heads(large, own)}

    assert chosen() == chosen(small) == set(bundled_folders())
    assert chosen(adapted) == {tmp_path}


def test_a_guide_scores_attributes_and_the_backbone_scores_tokens(guided, exact_model, tiny_gpt2):
    request = ScoreRequest(text="The match was a delight.")
    unguided, score = guided.score([ScoreRequest(text=request.text, attributes=[]), request])
    [native] = exact_model.score([request])
    assert score.attributes == pytest.approx(native.attributes, abs=1e-4)
    assert score.logprob == pytest.approx(unguided.logprob, abs=1e-3)
    assert score.logprob < native.logprob - 10
    assert download(tiny_gpt2) == [tiny_gpt2, guided.describe()["guide"], DEFAULT_ENCODER]


def test_a_guide_steers_beside_plain_requests(guided):
    requests = [
        GenerationRequest(attributes=attributes, max_tokens=8, seed=0)
        for attributes in ({}, {"positive": 1}, {"positive": -1})
    ]
    _, towards, away = (result.choices[0].attributes for result in guided.generate(requests))
    assert towards["positive"] > away["positive"] + 0.2


def test_heads_of_another_backbone_or_with_a_taken_name_are_refused(tiny_llama, tmp_path):
    copy = shutil.copytree(BUNDLED_HEADS, tmp_path / "copy")
    with pytest.raises(LoadError, match="trained on openai-community/gpt2, whose weights are not"):
        SteeredModel.load(tiny_llama, device=CPU, heads=[copy])
    whole = load_heads(copy)
    with pytest.raises(LoadError, match=r"is in both .*other and .*copy"):
        choose_heads(whole.backbone, [whole, replace(whole, folder=tmp_path / "other")])


def test_an_own_attribute_replaces_a_bundled_one_of_its_name(default_model, tmp_path):
    own = GeminiHead(["civil", "toxic"], default_model.backbone.width, 8)
    own.output.weight.data.zero_()
    save_heads(tmp_path, [own], default_model.backbone, "")
    model = default_model.with_heads([tmp_path])
    assert sorted(model.attributes) == sorted([*default_model.attributes, "civil"])
    [score] = model.score([ScoreRequest(text="You stupid idiot.", tokens=True)])
    assert {token.attributes["toxic"] for token in score.tokens} == {0.5}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "bert"}', "bert architecture.*gpt2, llama"),
        ("model.safetensors", "cut short", "could not be loaded.*twinserve download"),
        ("tokenizer.json", None, "tokenizer"),
    ],
)
def test_a_broken_backbone_says_what_to_do(tiny_gpt2, tmp_path, file, content, message):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "model")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(LoadError, match=message):
        SteeredModel.load(str(folder), device=CPU)


def test_a_model_with_only_bin_weights_is_refused_and_nobody_is_asked_to_convert_it(
    tiny_gpt2, tmp_path
):
    files = {"config.json": Path(tiny_gpt2, "config.json").read_bytes(), "pytorch_model.bin": b"."}
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(name := self.path.rpartition("/")[2])
            self.send_response(200 if name in files else 404)
            if name in files:
                self.send_header("ETag", hashlib.sha1(files[name]).hexdigest())
            else:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", str(len(files.get(name, b""))))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(asked[-1], b""))

    # The hub's address is read at import. The converter is replaced, so it can reach nobody.
    program = (
        "import os, transformers.modeling_utils as utils;"
        "from twinserve_models.steering.backbone.pretrained import load_pretrained;"
        "utils.auto_conversion = lambda *_, **__: os._exit(2);"
        "load_pretrained('someone/old')"
    )
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
            "DISABLE_SAFETENSORS_CONVERSION": "0",
        }
        ended = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True
        )
        hub.shutdown()
    assert b"LoadError: someone/old has no model.safetensors" in ended.stderr
    assert "model.safetensors" in asked
    assert "pytorch_model.bin" not in asked


def test_a_second_start_needs_neither_the_hub_nor_transformers(default_model):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(403)

        do_GET = do_HEAD  # noqa: N815

    program = (
        "import sys, twinserve;"
        "library = twinserve.Twinserve(device='cpu');"
        "print(library.score('A dull film.').logprob, 'transformers' in sys.modules);"
        "library.score('A dull film.', about='cinema');"
        "library._steering.backbone.read_texts([[11, 12]])"
    )
    assert default_model.load_encoder() is None
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
        printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | address)
        hub.shutdown()
    logprob, is_imported = printed.split()
    [score] = default_model.score([ScoreRequest("A dull film.")])
    assert float(logprob) == pytest.approx(score.logprob, abs=1e-3)
    assert (asked, is_imported) == ([], b"False" if default_model.precision == "int8" else b"True")


def test_a_folder_whose_weights_change_is_read_anew(tiny_llama, tmp_path):
    folder = str(shutil.copytree(tiny_llama, tmp_path / "model"))
    first, unread = load_pretrained(folder), load_pretrained(folder)
    first.network.model.norm.weight.mul_(2)
    first.network.save_pretrained(tmp_path / "tuned")
    (tmp_path / "tuned/model.safetensors").replace(Path(folder, "model.safetensors"))
    assert load_pretrained(folder).identity != first.identity
    with pytest.raises(LoadError, match="changed since the start"):
        Backbone(unread, CPU, "float32")
