import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from twinserve_models.errors import LoadError
from twinserve_models.seq2seq import cache, conversion
from twinserve_models.seq2seq.cache import converted_folder
from twinserve_models.seq2seq.converted import Converted


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def visible(folder):
    return [path.name for path in folder.iterdir() if path.is_dir()]


def test_a_model_is_converted_once_until_it_changes(own_cache, marian, monkeypatch):
    writes, write = [], conversion._write
    monkeypatch.setattr(conversion, "_write", lambda *given: writes.append(write(*given)))
    with ThreadPoolExecutor() as pool:
        [folder] = set(pool.map(converted_folder, [str(marian)] * 3, ["int8"] * 3))
    assert (len(writes), Converted.load(folder).licence) == (1, "cc-by-4.0")
    (marian / "pytorch_model.bin").touch()
    assert converted_folder(str(marian), "int8") != folder


def test_the_hub_is_not_asked_for_a_converted_model(own_cache, marian, monkeypatch):
    monkeypatch.setattr(cache, "fetch", lambda _: marian)
    folder = converted_folder("Helsinki-NLP/opus-mt-en-es", "int8")
    monkeypatch.setattr(cache, "fetch", None)
    assert converted_folder("Helsinki-NLP/opus-mt-en-es", "int8") == folder


def test_an_interrupted_conversion_leaves_nothing(own_cache, marian, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Converted, "save", interrupt)
        converted_folder(str(marian), "int8")
    assert visible(own_cache) == []
    assert [converted_folder(str(marian), "int8").name] == visible(own_cache)


def test_pickled_code_is_refused_and_not_run(own_cache, marian, tmp_path):
    torch.save({"weights": Trap(tmp_path / "sprung")}, marian / "pytorch_model.bin")
    with pytest.raises(LoadError, match="can run code") as refusal:
        converted_folder(str(marian), "int8")
    assert isinstance(refusal.value.__cause__, pickle.UnpicklingError)
    assert not (tmp_path / "sprung").exists()


def test_a_folders_code_is_not_run(own_cache, marian, tmp_path):
    (marian / "own.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}
    edit(marian / "config.json", auto_map=classes, attn_implementation="someone/kernel")
    edit(marian / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    assert Converted.load(converted_folder(str(marian), "int8")).family_name == "Marian"
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda m: edit(m / "config.json", model_type="gpt2"), "is a gpt2 model"),
        (lambda m: edit(m / "config.json", encoder_layers=2), "lacks weights"),
        (lambda m: edit(m / "tokenizer_config.json", source_lang=None), "which languages"),
        (lambda m: edit(m / "tokenizer_config.json", separate_vocabs=True), "separate vocab"),
        (lambda m: (m / "config.json").write_text("{"), "config.json cannot be read"),
        (lambda m: (m / "config.json").unlink(), "is not a translator"),
        (lambda m: (m / "source.spm").unlink(), "put its source.spm"),
        (lambda m: (m / "pytorch_model.bin").unlink(), "no file named"),
        (lambda m: m.rename(m.with_name("other")), "neither a folder nor a name"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(own_cache, marian, spoil, says):
    spoil(marian)
    with pytest.raises(LoadError, match=says):
        converted_folder(str(marian), "int8")


def test_a_damaged_cache_is_named(own_cache, marian):
    folder = converted_folder(str(marian), "int8")
    (folder / "model.bin").write_bytes(b"cut")
    with pytest.raises(LoadError, match=f"{folder} is damaged"):
        Converted.load(folder)
