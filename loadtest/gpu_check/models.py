"""gpt2-large and its guide, or random models of their shapes."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import AutoModelForCausalLM, GPT2Config

from twinserve_models.errors import LoadError
from twinserve_models.runtime.checkpoint import FORMAT_VERSION
from twinserve_models.steering.backbone.attention import ATTENTION_NAME
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import Pretrained, load_pretrained
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import BUNDLED_HEADS, BackboneMark, HeadSet, load_heads
from twinserve_models.steering.model import SteeredModel


class Pair(NamedTuple):
    main: Pretrained
    guide: Pretrained


def large_pair() -> Pair:
    try:
        return Pair(*(load_pretrained(f"openai-community/{n}") for n in ("gpt2-large", "gpt2")))
    except LoadError:
        return Pair(_random("gpt2-large", 36, 1280, 50257), _random("gpt2", 12, 768, 50257))


def tiny_pair() -> Pair:
    return Pair(_random("a tiny model", 2, 128, 500), _random("a tiny guide", 1, 64, 500))


def build(pair: Pair, device: torch.device, precision: str, *, guided: bool) -> SteeredModel:
    """With random heads of the bundled ones' shapes, which take the same time to run."""
    backbones = [
        Backbone(replace(model, network=copy.deepcopy(model.network)), device, precision)
        for model in (pair if guided else [pair.main])
    ]
    torch.manual_seed(0)
    heads = [
        GeminiHead(head.labels, backbones[-1].width, head.width).requires_grad_(False)
        for head in load_heads(BUNDLED_HEADS).heads
    ]
    head_set = HeadSet(heads, BackboneMark.of(backbones[-1]), "", Path(), FORMAT_VERSION, "random")
    return SteeredModel(backbones[0], [head_set], backbones[1] if guided else None)


def _random(name: str, layers: int, width: int, tokens: int) -> Pretrained:
    config = GPT2Config(
        n_layer=layers,
        n_embd=width,
        n_head=width // 64,
        vocab_size=tokens,
        activation_function="gelu_pytorch_tanh",
        bos_token_id=0,
        eos_token_id=0,
    )
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(config, attn_implementation=ATTENTION_NAME)
    network.eval().requires_grad_(False)
    # Logits as uneven as a trained model's, or rounding would decide between near-equal tokens.
    network.transformer.ln_f.weight.normal_(std=3 / (config.initializer_range * width**0.5))
    words = Tokenizer(WordLevel({f"Ġ{number}": number for number in range(tokens)}, "Ġ0"))
    return Pretrained(f"{name} (random weights)", network, Vocabulary(words, 0), name)
