"""Fetching a causal language model from Hugging Face or a folder."""

import hashlib
import os
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from twinserve_models.errors import LoadError
from twinserve_models.runtime.devices import profile
from twinserve_models.steering.backbone.attention import ATTENTION_NAME
from twinserve_models.steering.backbone.vocabulary import Vocabulary

__all__ = ["ARCHITECTURES", "Pretrained", "default_model", "load_pretrained"]

ARCHITECTURES = ("gpt2", "llama")  # those that a test compares with stock transformers


@dataclass(frozen=True)
class Pretrained:
    name: str
    network: Any  # a transformers model, in float32 on the CPU
    vocabulary: Vocabulary
    identity: str  # of the weights, so the same by name and from a folder


def default_model(device: torch.device) -> str:
    return profile(device).default_model


def load_pretrained(name: str, revision: str | None = None) -> Pretrained:
    transformers_logging.disable_progress_bar()
    # Otherwise transformers asks a public service to convert a model that has only .bin weights.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    try:
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        if config.model_type not in ARCHITECTURES:
            raise LoadError(
                f"{name} has the {config.model_type} architecture. "
                f"Choose a model of one of these: {', '.join(ARCHITECTURES)}."
            )
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same formula in one kernel
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            attn_implementation=ATTENTION_NAME,
            output_loading_info=True,
        )
        tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)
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
    network.eval().requires_grad_(False)
    vocabulary = Vocabulary(tokenizer.backend_tokenizer, config.bos_token_id or 0)
    return Pretrained(name, network, vocabulary, _identity(network))


def _identity(network: torch.nn.Module) -> str:
    """A hash of the start of every weight: any fine-tuning changes it, and it takes no time."""
    digest = hashlib.sha256()
    for weight in network.parameters():
        digest.update(weight.flatten()[:1024].numpy().tobytes())
    return digest.hexdigest()[:12]
