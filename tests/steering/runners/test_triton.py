"""Triton's kernels against the torch reference, and through the real compiler."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import triton
from transformers import AutoModel, GPT2Config
from triton.backends.compiler import GPUTarget

from twinserve_models.steering.backbone.attention import KVCache, PlainAttention, Rows
from twinserve_models.steering.backbone.paged import PagedAttention, read_paged, tile_sizes
from twinserve_models.steering.heads.attributes import MountedHead
from twinserve_models.steering.heads.network import AboutHead
from twinserve_models.steering.lanes import Lanes
from twinserve_models.steering.sampling.gpu import GraphSampler
from twinserve_models.steering.sampling.interface import TokenKinds

SMALLEST_SHARED_MEMORY = 99 * 1024  # of a block, on sm_86 and sm_89


@pytest.mark.parametrize(
    ("heads", "kv_heads", "width", "dtype", "tolerance"),
    [
        (2, 2, 64, torch.float16, 4e-3),
        (4, 2, 24, torch.float32, 1e-5),
        (2, 1, 128, torch.float32, 1e-5),
    ],
)
def test_attention_equals_the_reference_on_a_ragged_batch_in_a_poisoned_cache(
    heads, kv_heads, width, dtype, tolerance, device
):
    torch.manual_seed(0)
    slots = np.random.default_rng(0).permutation(800).reshape(4, 200)
    slots[3, :100] = slots[0, :100]  # it shares a beginning, part of which is read in this pass
    stretches = [(0, 90, 37), (1, 0, 18), (3, 100, 2), (0, 127, 3), (2, 192, 1), (1, 18, 1)]
    lanes = np.concatenate([np.full(rows, lane) for lane, _, rows in stretches])
    positions = np.concatenate([first + np.arange(rows) for _, first, rows in stretches])
    stored = torch.full((2, 1, 800, kv_heads, width), torch.nan)
    earlier = np.append(slots[0, :90], slots[2, :192])
    stored[:, :, earlier] = torch.randn(2, 1, len(earlier), kv_heads, width)
    own, other = (KVCache(*stored.to(device, dtype, copy=True)) for _ in range(2))
    mixed = torch.randn(len(lanes), heads + 2 * kv_heads, width).to(device, dtype)
    inputs = 0, *mixed.split([heads, kv_heads, kv_heads], 1), 0.2

    columns = lanes, positions, tile_sizes(lanes, positions), slots
    fast = PagedAttention(*(torch.from_numpy(column).to(device) for column in columns), own)
    reference = PlainAttention(Rows(lanes, positions, lanes, slots), other, heads)
    torch.testing.assert_close(fast(*inputs), reference(*inputs), atol=tolerance, rtol=0)
    torch.testing.assert_close(vars(own), vars(other), equal_nan=True)


def test_the_kernels_compile_for_sm_80_and_sm_90():
    """In a process of its own, because one that interprets Triton cannot compile it."""
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    lines = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    kernels = {"add_and_normalise", "store", "attend", "penalise", "draw_by_rejection"}
    kernels |= {"add_cues", "add_evidence"}
    assert set(lines.splitlines()) == {f"{name} sm_{sm}" for name in kernels for sm in (80, 90)}


def compile_for(capability):
    """Each launch compiles for the arguments that it is given, and runs nothing."""
    target = GPUTarget("cuda", capability, 32)
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: capability,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: target,
        )
    )

    def launch(kernel, grid):
        def compile_only(*args, **kwargs):
            compiled = kernel.run(*args, grid=grid, warmup=True, **kwargs)
            assert compiled.asm["cubin"]
            assert compiled.metadata.shared <= SMALLEST_SHARED_MEMORY
            print(compiled.name, f"sm_{compiled.metadata.target.arch}")

        return compile_only

    triton.JITFunction.__getitem__ = launch


@torch.inference_mode()
def launch_as_gpt2_large_and_llama_do():
    lanes, zero = Lanes(1, 1024, [], 50257, 256), torch.zeros(1, dtype=torch.int64)
    tables = lanes.tables_in(torch.from_numpy(lanes.memory))

    def attention(kv_heads, width, dtype):
        cache = KVCache(*torch.zeros(2, 1, 16, kv_heads, width, dtype=dtype))
        return PagedAttention(zero, zero, zero, tables.slots, cache)

    shape = {"n_layer": 1, "n_embd": 1280, "n_head": 20, "n_inner": 64, "vocab_size": 50257}
    config = GPT2Config(**shape, activation_function="gelu_pytorch_tanh")
    with torch.device("meta"):
        layers = AutoModel.from_config(config, dtype=torch.float16)
    read_paged(layers.to_empty(device="cpu"), zero, zero, attention(20, 64, torch.float16))
    grouped = torch.zeros(1, 48, 128, dtype=torch.bfloat16).split([32, 8, 8], 1)
    attention(8, 128, torch.bfloat16)(0, *grouped, 0.1)
    about = MountedHead(AboutHead("", 4, 8, 256), slice(8), slice(0), lambda: torch.zeros(1, 768))
    heads = SimpleNamespace(device="cpu", evidence=lambda _, tokens, __: 0.0 * tokens, about=about)
    sampler = GraphSampler(
        heads, tables, TokenKinds(np.zeros(50257, bool), np.array([0]), np.arange(50257))
    )
    sampler(torch.zeros(1, 50257), torch.zeros(1, 8), zero, zero, zero.double())


if __name__ == "__main__":
    for capability in (80, 90):
        compile_for(capability)
        launch_as_gpt2_large_and_llama_do()
