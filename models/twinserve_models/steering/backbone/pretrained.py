"""Fetching a causal language model from Hugging Face or a folder.

Importing transformers takes seconds, so what a start needs to know of a model is kept on disk, and
its network is read only when something asks for it.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer

from twinserve_models.errors import InputError, LoadError
from twinserve_models.runtime.cache import Arrays, cached_arrays
from twinserve_models.runtime.devices import profile
from twinserve_models.runtime.hub import cache_first, stamp_of
from twinserve_models.steering.backbone import architectures
from twinserve_models.steering.backbone.attention import register_attention
from twinserve_models.steering.backbone.chat import ChatTemplate
from twinserve_models.steering.backbone.vocabulary import Vocabulary

LOADING = threading.RLock()  # transformers' imports and loaders are for one thread at a time


class _Loaded(NamedTuple):
    network: Any
    tokenizer: Any


@dataclass(frozen=True)
class Pretrained:
    name: str
    config: SimpleNamespace  # with the fields of transformers' own
    vocabulary: Vocabulary
    chat: ChatTemplate | str  # or why there is none
    identity: str  # of the weights, so the same by name and from a folder
    stamp: str  # of the files
    _load: Callable[[], _Loaded]

    @property
    def network(self) -> Any:
        """A transformers model, in float32 on the CPU."""
        with LOADING:
            return self._load().network


def default_model(device: torch.device) -> str:
    return profile(device).default_model


def load_pretrained(name: str, revision: str | None = None, *, update: bool = False) -> Pretrained:
    """The hub is asked only for what its cache lacks, unless this is to `update` that."""
    read = partial(_read, name, revision)
    load = cache(read if update else partial(cache_first, read))
    if update or stamp_of(name, revision) is None:
        load()
    stamp = stamp_of(name, revision) or name
    sources = Path(__file__), Path(architectures.__file__)
    inputs = stamp, version("transformers"), *sources
    kept = cached_arrays("backbones", inputs, lambda: _describe(*load()))
    facts = json.loads(kept["facts"].tobytes())
    config = SimpleNamespace(**facts["config"])
    tokenizer = Tokenizer.from_buffer(kept["tokenizer"].tobytes())

    @cache
    def load_the_same() -> _Loaded:
        if _identity(load().network) != facts["identity"]:
            raise LoadError(f"The weights of {name} have changed since the start. Start again.")
        return load()

    chat: ChatTemplate | str = f"{name} has no chat template."
    if facts["has_template"]:
        try:
            chat = ChatTemplate(load().tokenizer)
        except InputError as error:
            chat = f"{name}'s chat template cannot be used. {error}"
    vocabulary = Vocabulary(tokenizer, config.bos_token_id or 0)
    return Pretrained(name, config, vocabulary, chat, facts["identity"], stamp, load_the_same)


def _describe(network: Any, tokenizer: Any) -> Arrays:
    config = network.config
    usual_names = {name: getattr(config, name) for name in config.attribute_map}
    facts = {
        "config": json.loads(config.to_json_string(use_diff=False)) | usual_names,
        "identity": _identity(network),
        "has_template": bool(tokenizer.chat_template),
    }
    texts = {"facts": json.dumps(facts), "tokenizer": tokenizer.backend_tokenizer.to_str()}
    return {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}


def _read(name: str, revision: str | None, *, local_files_only: bool = False) -> _Loaded:
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()
    # Otherwise transformers asks a public service to convert a model that has only .bin weights.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    source: dict[str, Any] = {"revision": revision, "local_files_only": local_files_only}
    try:
        config = AutoConfig.from_pretrained(name, **source, trust_remote_code=False)
        architectures.check_supported(name, config.to_dict())
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same formula in one kernel
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name,
            **source,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            attn_implementation=register_attention(),
            output_loading_info=True,
        )
        tokenizer: Any = AutoTokenizer.from_pretrained(name, **source)
    except LoadError:
        raise
    # The hub client, JSON, safetensors and tokenizers share no base class for their errors.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if "file named model.safetensors" in cause:
            raise LoadError(
                f"{name} has no model.safetensors. Weights in .bin files are pickles, which can "
                "run code, and are not read: save the model again with `save_pretrained`."
            ) from error
        raise LoadError(
            f"The model {name} could not be loaded: {cause} Check the name and the network, or "
            "give --model a folder with config.json, model.safetensors and tokenizer.json. "
            "For offline use, run `twinserve download` first."
        ) from error
    network, report = loaded
    if report["missing_keys"]:
        raise LoadError(f"{name} lacks weights, such as {min(report['missing_keys'])}.")
    # Given a folder without tokenizer files, transformers builds an empty tokenizer.
    if not config.vocab_size // 2 < len(tokenizer) <= config.vocab_size:
        raise LoadError(
            f"{name} has {config.vocab_size} embeddings and a tokenizer of {len(tokenizer)} "
            "tokens. Put the model's own tokenizer.json beside its weights."
        )
    return _Loaded(network.eval().requires_grad_(False), tokenizer)


def _identity(network: torch.nn.Module) -> str:
    """A hash of the start of every weight: any fine-tuning changes it, and it takes no time."""
    digest = hashlib.sha256()
    for weight in network.parameters():
        digest.update(weight.flatten()[:1024].numpy().tobytes())
    return digest.hexdigest()[:12]
