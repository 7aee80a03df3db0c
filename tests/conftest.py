import os
import threading

import pytest
import torch

if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # before transformers imports Triton

from hypothesis import settings
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, LlamaConfig

from twinserve_models.kermit.translator import Translator
from twinserve_models.steering.model import SteeredModel
from twinserve_models.translation.requests import TranslationRequest

GPT2 = "openai-community/gpt2"

# The same examples at every run, and no failure because the machine is busy.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish():
    """Python aborts if it exits while a server's loader is inside torch."""
    for thread in threading.enumerate():
        if thread.name == "twinserve-loader":
            thread.join(timeout=30)


@pytest.fixture(scope="session")
def exact_model():
    return SteeredModel.load(GPT2, device=torch.device("cpu"), precision="float32")


@pytest.fixture(scope="session")
def default_model():
    return SteeredModel.load(GPT2, device=torch.device("cpu"))


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """The folder of a random model with GPT-2's vocabulary, which gpt2 can therefore guide."""
    config = GPT2Config(n_layer=2, n_head=2, n_embd=32, initializer_range=0.2)
    return save_random_model(config, AutoTokenizer.from_pretrained(GPT2), tmp_path_factory)


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    """The folder of a random Llama with grouped queries and a vocabulary of its own."""
    words = ["good fine lovely great bad awful poor dreadful the day was"]
    tokenizer = AutoTokenizer.from_pretrained(GPT2).train_new_from_iterator(words * 2, 300)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=48,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        max_position_embeddings=512,
        initializer_range=0.2,
    )
    return save_random_model(config, tokenizer, tmp_path_factory)


def save_random_model(config, tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp(config.model_type)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def translator():
    return Translator.load(device=torch.device("cpu"), precision="float32")


@pytest.fixture(scope="session")
def translate(translator):
    """Texts by language. The source is English unless given."""

    def run(text, source="en", **options):
        [result] = translator.translate([TranslationRequest(text=text, source=source, **options)])
        return {language: each.text for language, each in result.translations.items()}

    return run
