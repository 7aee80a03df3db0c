"""Models with random weights, which take the same time as trained ones and need no network."""

from pathlib import Path
from typing import Any

import torch
from loadtest.benchmark.workload import PROSE, START
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, GPT2Config, PreTrainedTokenizerFast
from transformers.utils import logging

from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import load_pretrained
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import BUNDLED_HEADS, load_heads, save_heads


def gpt2_config(layers: int, width: int, tokens: int = 50257, **others: Any) -> GPT2Config:
    shape = {"n_layer": layers, "n_embd": width, "n_head": width // 64, "vocab_size": tokens}
    return GPT2Config(**shape | others, bos_token_id=0, eos_token_id=0)


def save_random_model(folder: Path, config: Any, tokenizer: Tokenizer | None = None) -> Path:
    """A backbone in `folder`, with heads of the bundled ones' shapes in its `heads`."""
    logging.disable_progress_bar()
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(config).requires_grad_(False)
    # Logits as uneven as a trained model's, or rounding would decide between near-equal tokens.
    last_norm = getattr(network.base_model, "ln_f", None) or network.base_model.norm
    last_norm.weight.normal_(std=3 / (config.initializer_range * config.hidden_size**0.5))
    network.save_pretrained(folder)
    words = tokenizer or _word_tokenizer(config.vocab_size)
    PreTrainedTokenizerFast(tokenizer_object=words, eos_token=START).save_pretrained(folder)
    backbone = Backbone(load_pretrained(str(folder)), torch.device("cpu"), "float32")
    heads = [GeminiHead(h.labels, backbone.width, h.width) for h in load_heads(BUNDLED_HEADS).heads]
    save_heads(folder / "heads", heads, backbone, "Random weights.")
    return folder


def _word_tokenizer(size: int) -> Tokenizer:
    """The words of the benchmark's prose, then numbers."""
    words = [*PROSE.read_text(encoding="utf-8").split(), *map(str, range(size))]
    pieces = [START, *dict.fromkeys(f"▁{word}" for word in words)][:size]
    tokenizer = Tokenizer(models.WordLevel({p: n for n, p in enumerate(pieces)}, pieces[1]))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer
