"""Converting a model for CTranslate2. It runs as a process of its own, which takes torch,
transformers and the unconverted weights away with it.
"""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from ctranslate2.converters import TransformersConverter
from filelock import FileLock

from twinserve_models.errors import LoadError
from twinserve_models.seq2seq.converted import WEIGHTS, Converted
from twinserve_models.seq2seq.families import (
    Declarations,
    Directions,
    Family,
    candidates,
    directions_by_tokens,
    task_prefixes,
)
from twinserve_models.seq2seq.originals import read_declarations
from twinserve_models.seq2seq.pieces import FAST_TOKENIZER, Pieces

_USUAL_POSITIONS = 512


def convert(name: str, original: Path, out: Path, storage: str) -> None:
    """`out` appears whole or not at all. Of several processes, one converts and the rest wait."""
    unfinished = out.with_name(f".{out.name}.unfinished")
    with FileLock(out.with_name(f".{out.name}.lock")):
        if out.exists():
            return
        try:
            shutil.rmtree(unfinished, ignore_errors=True)
            _write(name, original, unfinished, storage)
            for path in unfinished.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            unfinished.rename(out)
        except LoadError:
            raise
        except pickle.UnpicklingError as error:
            raise LoadError(
                f"The .bin weights of {name} are damaged, or hold more than tensors. Such a file "
                "can run code, so it is not read."
            ) from error
        except Exception as error:  # torch, transformers and the tokenizers share no base class
            cause = str(error).strip().partition("\n")[0]
            raise LoadError(f"{name} cannot be converted: {cause}") from error
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


class _Converter(TransformersConverter):  # type: ignore[misc]
    def __init__(self, name: str, original: Path, tokenizer: Any) -> None:
        super().__init__(str(original), trust_remote_code=False)
        self._name, self._tokenizer = name, tokenizer

    def load_model(self, model_class: Any, folder: str, **_: Any) -> Any:
        network, report = model_class.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            local_files_only=True,
            attn_implementation="eager",  # config.json could name a kernel to download and run
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise LoadError(f"{self._name} lacks weights, such as {min(report['missing_keys'])}.")
        # Some releases fill MADLAD's input embeddings from its output layer, and say nothing.
        is_untied = read_declarations(Path(folder)).config.get("tie_word_embeddings") is False
        if is_untied and network.get_encoder().embed_tokens.weight.equal(network.lm_head.weight):
            raise LoadError(
                f"This transformers mixes up the embeddings of {self._name}. Upgrade it."
            )
        return network

    def load_tokenizer(self, *_: Any, **__: Any) -> Any:
        return self._tokenizer


def _write(name: str, original: Path, out: Path, storage: str) -> None:
    declared = read_declarations(original)
    _check_supported(name, declared)
    family, tokenizer, directions = _identify(name, original, declared)
    _Converter(name, original, tokenizer).convert(str(out), quantization=storage)
    source_pieces = _pieces_file(name, original, family.pieces)
    target_pieces = _pieces_file(name, original, family.target_pieces or family.pieces)
    for path in (source_pieces, target_pieces):
        shutil.copyfile(path, out / path.name)
    with (out / WEIGHTS).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    licence = declared.card.get("license_name") or declared.card.get("license")
    Converted(
        family_name=family.name,
        licence=", ".join(licence) if isinstance(licence, list) else licence,
        directions=directions,
        source_pieces=source_pieces.name,
        target_pieces=target_pieces.name,
        positions=declared.config.get("max_position_embeddings", _USUAL_POSITIONS),
        weight_bytes=(out / WEIGHTS).stat().st_size,
        fingerprint=digest.hexdigest()[:12],
    ).save(out)


def _check_supported(name: str, declared: Declarations) -> None:
    if declared.config.get("quantization_config"):
        raise LoadError(f"{name} is already quantised. Name the model that it was made from.")
    if declared.tokenizer_config.get("separate_vocabs"):
        raise LoadError(f"{name} has separate vocabularies, which CTranslate2 cannot convert.")


def _identify(
    name: str, original: Path, declared: Declarations
) -> tuple[Family, Any, Sequence[Directions]]:
    families = candidates(name, declared)
    if len({family.tokenizer for family in families}) > 1:
        # Both tokenizers would claim their own languages. Only M2M100's has this file.
        families = families[:1] if (original / "vocab.json").exists() else families[1:]
    path = _pieces_file(name, original, families[0].pieces)
    tokenizer = getattr(transformers, families[0].tokenizer).from_pretrained(
        original, local_files_only=True, trust_remote_code=False
    )
    for family in families:
        if family.listed_in == "tasks":
            encode = Pieces(path, family.language_token).encode
            directions = [
                Directions({source: ()}, {tag: encode(words) for tag, words in prefixes.items()})
                for source, prefixes in task_prefixes(declared).items()
            ]
        else:
            directions = directions_by_tokens(family, declared, tokenizer.get_vocab())
        if directions:
            return family, tokenizer, directions
    raise LoadError(
        f"{name} does not say which languages it translates. Marian needs source_lang and "
        "target_lang in tokenizer_config.json; T5 needs a task such as translation_en_to_de, with "
        "its prefix, under task_specific_params in config.json."
    )


def _pieces_file(name: str, original: Path, usual: str) -> Path:
    for path in (original / usual, original / FAST_TOKENIZER):
        if path.is_file():
            return path
    raise LoadError(f"{name} has no tokenizer: put its {usual} beside its weights.")


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
    except LoadError as error:
        sys.exit(str(error))
