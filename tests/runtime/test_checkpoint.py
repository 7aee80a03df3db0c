import json
import os
from pathlib import Path

import pytest
import torch

from twinserve_models.errors import LoadError
from twinserve_models.kermit.translator import Translator
from twinserve_models.runtime.checkpoint import in_int8, load_checkpoint, save_checkpoint
from twinserve_models.runtime.devices import resolve_device
from twinserve_models.runtime.manifest import BUNDLED, FORMAT_VERSION, MANIFEST
from twinserve_models.steering.heads.store import load_heads
from twinserve_models.translation.requests import TranslationRequest

# One folder for each format version. Users hold files like these: never rewrite them.
FIXTURES = Path(__file__).parents[1] / "checkpoints"
VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.fixture
def folder(tmp_path):
    save_checkpoint(tmp_path, "toy", {"size": 3}, {"weight": torch.arange(3.0)})
    return tmp_path


@pytest.mark.parametrize("version", VERSIONS)
def test_a_translator_of_every_format_still_translates(version):
    translator = Translator.load(FIXTURES / f"format-{version}/translator", precision="float32")
    [result] = translator.translate([TranslationRequest(text="Bird eats often.", source="en")])
    assert result.translations["de"].text == "Vogel isst oft."


@pytest.mark.parametrize("version", VERSIONS)
def test_heads_of_every_format_still_open(version):
    heads = load_heads(FIXTURES / f"format-{version}/heads")
    assert (list(heads.labels), heads.format_version) == (["calm", "angry"], version)


def test_a_matrix_in_int8_comes_back_within_half_a_level_of_its_row(folder):
    matrix = torch.randn(4, 50) * torch.tensor([[0], [0.01], [1], [100]])
    save_checkpoint(folder, "toy", {}, in_int8("matrix", matrix))
    [loaded] = load_checkpoint(folder, "toy").tensors.values()
    assert ((loaded - matrix).abs() <= matrix.abs().amax(1, keepdim=True) / 253).all()


def test_saving_again_replaces_the_checkpoint(folder):
    before = load_checkpoint(folder, "toy")
    save_checkpoint(folder, "toy", {"size": 2}, {"weight": torch.ones(2)})
    after = load_checkpoint(folder, "toy")
    assert (after.config, after.tensors["weight"].tolist()) == ({"size": 2}, [1, 1])
    assert after.fingerprint != before.fingerprint
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("writes_before_failing", [0, 1])
def test_a_failed_save_leaves_the_old_checkpoint_whole(folder, monkeypatch, writes_before_failing):
    writes = iter(range(writes_before_failing))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        save_checkpoint(folder, "toy", {}, {"weight": torch.ones(2)})
    assert load_checkpoint(folder, "toy").tensors["weight"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("pattern", ["*.safetensors", "*.json"])
def test_a_truncated_file_is_refused_by_name(folder, pattern):
    [path] = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(LoadError, match=f"{path.name} is truncated"):
        load_checkpoint(folder, "toy")


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / MANIFEST).write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(LoadError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
        load_checkpoint(folder, "toy")


def test_the_wrong_kind_or_folder_is_refused(folder):
    with pytest.raises(LoadError, match="a toy checkpoint, not a heads"):
        load_checkpoint(folder, "heads")
    with pytest.raises(LoadError, match="not a checkpoint"):
        load_checkpoint(folder / "missing", "toy")


def test_bundled_checkpoints_have_cards_and_fit_in_42_mb():
    assert all((path.parent / "README.md").exists() for path in BUNDLED.rglob(MANIFEST))
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*")) <= 42_000_000


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_never_falls_back_silently():
    assert resolve_device("auto").type == "cpu"
    with pytest.raises(LoadError, match="--device cpu"):
        resolve_device("cuda")
