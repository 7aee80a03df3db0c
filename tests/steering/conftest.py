from dataclasses import replace

import pytest
from loadtest.benchmark.random_models import gpt2_config, save_random_model
from transformers import LlamaConfig, Qwen2Config, Qwen3Config

from twinserve_models.runtime.devices import resolve_device
from twinserve_models.steering.model import SteeredModel

GROUPED = {
    "vocab_size": 500,
    "hidden_size": 80,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.2,
}
WHOLE_VECTORS = GROUPED | {"hidden_size": 128, "intermediate_size": 192, "initializer_range": 0.1}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
SMALL = {
    "gpt2": gpt2_config(2, 128, 500, initializer_range=0.1),
    "guide": gpt2_config(1, 64, 500, initializer_range=0.1),
    "llama": LlamaConfig(**GROUPED),
    "qwen2": Qwen2Config(**GROUPED, tie_word_embeddings=True),
    "qwen3": Qwen3Config(**GROUPED, head_dim=32, attention_bias=True),
    "fused-llama": LlamaConfig(**WHOLE_VECTORS, head_dim=64, mlp_bias=True, rope_parameters=YARN),
    "fused-qwen2": Qwen2Config(**WHOLE_VECTORS | {"hidden_size": 256}, tie_word_embeddings=True),
    "fused-qwen3": Qwen3Config(**WHOLE_VECTORS, head_dim=128),
}


@pytest.fixture(scope="session")
def device():
    """A GPU if there is one. Without, Triton's kernels run in its interpreter."""
    return resolve_device()


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """Loads one of `SMALL`, with random weights and heads. It needs no network."""
    root = tmp_path_factory.mktemp("small")

    def load(name, device, precision="float32", **limits):
        if not (folder := root / name).exists():
            save_random_model(folder, SMALL[name])
        heads = [folder / "heads"]
        model = SteeredModel.load(str(folder), device=device, precision=precision, heads=heads)
        model.limits = replace(model.limits, **limits)
        return model

    return load
