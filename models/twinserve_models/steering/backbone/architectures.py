"""The architectures that a backbone may have, and the features that none may use."""

from collections.abc import Callable, Mapping
from typing import Any

from twinserve_models.errors import LoadError

_MAX_CONTEXT = 8192  # a longer context would need a cache of many gigabytes

# By `model_type`: those that tests compare with stock transformers. GPT-2 fits float16's range and
# gains from its finer steps; the others are trained in bfloat16.
GPU_PRECISIONS: Mapping[str, str] = {
    "gpt2": "float16",
    "llama": "bfloat16",
    "qwen2": "bfloat16",
    "qwen3": "bfloat16",
}

# The others change with the longest text of a batch, so a reply would depend on its neighbours.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")


def _has_window(config: Mapping[str, Any]) -> bool:
    if layers := config.get("layer_types"):
        return set(layers) != {"full_attention"}
    return bool(config.get("sliding_window"))


def _has_moving_rotation(config: Mapping[str, Any]) -> bool:
    return (config.get("rope_parameters") or {}).get("rope_type", "default") not in _FIXED_ROTATIONS


_UNSUPPORTED: Mapping[str, Callable[[Mapping[str, Any]], object]] = {
    "sliding-window attention": _has_window,
    "soft-capped attention": lambda config: config.get("attn_logit_softcapping"),
    "soft-capped logits": lambda config: config.get("final_logit_softcapping"),
    "attention that is not causal": lambda config: config.get("is_causal") is False,
    "cross-attention": lambda config: config.get("add_cross_attention"),
    "rotary positions that change with a text's length": _has_moving_rotation,
    "quantised weights": lambda config: config.get("quantization_config"),
}


def check_supported(name: str, config: Mapping[str, Any]) -> None:
    if (architecture := config["model_type"]) not in GPU_PRECISIONS:
        raise LoadError(
            f"{name} has the {architecture} architecture. "
            f"Choose a model of one of these: {', '.join(GPU_PRECISIONS)}."
        )
    if used := [feature for feature, is_used in _UNSUPPORTED.items() if is_used(config)]:
        raise LoadError(
            f"{name} uses {' and '.join(used)}, which twinserve does not support. "
            "Choose another model."
        )


def context_length(config: Any) -> int:
    return min(int(config.max_position_embeddings), _MAX_CONTEXT)


def key_shape(config: Any) -> tuple[int, int]:
    """How many heads have keys and values of their own, and the width of a head."""
    heads = config.num_attention_heads
    width = getattr(config, "head_dim", config.hidden_size // heads)
    return getattr(config, "num_key_value_heads", heads), width
