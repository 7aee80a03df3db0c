"""A model as its makers published it. Only data is fetched and read, never code."""

import json
from pathlib import Path
from typing import Any

import yaml

from twinserve_models.errors import LoadError
from twinserve_models.seq2seq.families import Declarations, candidates

_SMALL_FILES = ["README.md", "config.json", "tokenizer_config.json"]
_TOKENIZER_FILES = [
    *("tokenizer.json", "vocab.json", "special_tokens_map.json", "added_tokens.json"),
    *("spiece.model", "sentencepiece.bpe.model", "source.spm", "target.spm"),
]
_WEIGHT_FILES = (["model*.safetensors*"], ["pytorch_model*.bin*"])  # the first kind that it has


def fetch(name: str) -> Path:
    """The folder of `owner/model` or `owner/model@revision`, in the hub's cache."""
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")

    def download(patterns: list[str], revision: str) -> Path:
        try:
            return Path(
                snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
            )
        except Exception as error:  # the client's, the network's and the disk's share no base
            cause = str(error).strip().partition("\n")[0]
            raise LoadError(
                f"The translator {name} is no folder, and the model hub did not give it: {cause} "
                "Check the name and the network. For offline use, run `twinserve download "
                "--translator NAME` first."
            ) from error

    folder = download(_SMALL_FILES, revision)
    candidates(name, read_declarations(folder))  # before gigabytes are fetched in vain
    for weights in _WEIGHT_FILES:
        download(_TOKENIZER_FILES + weights, revision=folder.name)
        if any(folder.glob(*weights)):
            break
    return folder


def read_declarations(folder: Path) -> Declarations:
    if not (folder / "config.json").is_file():
        raise LoadError(
            f"{folder} is not a translator: it has neither the checkpoint.json that `twinserve "
            "train` writes nor the config.json of a model from a hub."
        )
    return Declarations(
        _read_json(folder / "config.json"),
        _read_json(folder / "tokenizer_config.json"),
        _read_card(folder / "README.md"),
    )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (OSError, ValueError, TypeError) as error:
        raise LoadError(f"{path} cannot be read as a JSON object: {error}") from error


def _read_card(path: Path) -> dict[str, Any]:
    """Its front matter, with every value as text, since Norwegian's code would be read as false."""
    text = path.read_text("utf-8-sig", "replace").lstrip() if path.exists() else ""
    try:
        card = next(yaml.load_all(text, yaml.BaseLoader), None) if text.startswith("---") else None
    except yaml.YAMLError as error:
        raise LoadError(f"The front matter of {path} is not YAML: {error}") from error
    return card if isinstance(card, dict) else {}
