import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.kernels import int8
from twinserve_models.kernels.compiling import CPU_FEATURES
from twinserve_models.kernels.vectors import exponentiate
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import load_pretrained
from twinserve_models.steering.requests import GenerationRequest as Request

needs_int8 = pytest.mark.skipif(not int8.is_available(), reason="this CPU has no int8 kernels")
AVX2 = ["avx", "avx2", "fma", "f16c"]
AVX512 = [*AVX2, "avx512f", "avx512bw", "avx512vl", "avx512dq"]


def check_linear(rows, channels, outputs):
    torch.manual_seed(0)
    weight, bias = torch.randn(outputs, channels) + 3, torch.randn(outputs)
    # As in GPT-2, channels differ widely in their centres and their spreads.
    inputs = (torch.randn(300, channels) + 9) * torch.randn(channels).mul(2).exp()
    expected = torch.nn.functional.linear(inputs, weight, bias)
    for mix in (False, True):
        errors = int8.Int8Linear(weight, bias, inputs, mix=mix)(inputs[:rows]) - expected[:rows]
        assert errors.abs().max() < 0.05 * expected.std(0).mean()


def check_saturation():
    """The largest weights meet the largest inputs, in every pair of channels."""
    weight = torch.stack([torch.ones(64), -torch.ones(64)])
    layer = int8.Int8Linear(weight, None, torch.tensor([[1.0], [-1.0]]).expand(2, 64))
    row = torch.tensor([[0.0] + [50.0] * 63])
    torch.testing.assert_close(layer(row), torch.tensor([[3150.0, -3150.0]]), rtol=0.02, atol=0)


@needs_int8
@settings(max_examples=40, derandomize=True, deadline=None)
@given(rows=st.integers(1, 19), channels=st.integers(8, 200), outputs=st.integers(1, 200))
def test_int8_products_of_any_shape_are_close_to_float32(rows, channels, outputs):
    check_linear(rows, channels, outputs)


@needs_int8
def test_this_cpu_multiplies_without_saturating():
    check_saturation()


@pytest.mark.parametrize("features", [AVX2, [*AVX2, "avxvnni"], AVX512])
def test_older_instruction_sets_multiply_without_saturating(features):
    if not (int8.is_available() and set(features) <= CPU_FEATURES):
        pytest.skip("this CPU lacks the instructions")
    target = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+" + ",+".join(features)}
    subprocess.run([sys.executable, __file__], env=os.environ | target, check=True)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(size=st.integers(1, 300), spread=st.sampled_from([1, 30, 1000]))
def test_the_kernels_softmax_equals_torchs(size, spread):
    scores = torch.randn(size, generator=torch.Generator().manual_seed(size)) * spread
    weights = np.empty(size + 64, np.float32)
    mass = exponentiate(scores.numpy(), 0.5, weights)
    assert weights[:size] / mass == pytest.approx((scores / 2).softmax(0), rel=2e-5, abs=1e-30)


@needs_int8
def test_int8_gives_the_same_bits_in_any_batch_and_on_any_number_of_threads(default_model):
    request = Request(prompt="The lake", attributes=["positive"], max_tokens=8, seed=1, logprobs=0)
    others = [replace(request, prompt=" day" * 300), replace(request, attributes=[], n=5)]
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        [alone] = default_model.generate([request])
        torch.set_num_threads(3)
        mixed = default_model.generate([*others, request])[-1]
    finally:
        torch.set_num_threads(threads)
    assert mixed.choices[0].tokens == alone.choices[0].tokens


@needs_int8
def test_kernels_give_the_same_bits_when_just_compiled_and_when_loaded(tmp_path):
    program = (
        "import torch; from twinserve_models.steering.backbone.backbone import Backbone;"
        "from twinserve_models.steering.backbone.pretrained import load_pretrained;"
        "gpt2 = Backbone(load_pretrained('openai-community/gpt2'), torch.device('cpu'), 'int8');"
        "print(gpt2.read_texts([range(30)])[0].double().sum().item())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (
        float(subprocess.check_output([sys.executable, "-c", program], env=environment))
        for _ in range(2)
    )
    assert any(tmp_path.rglob("*.nbc"))
    assert compiled == loaded


@needs_int8
def test_what_a_kernel_would_read_out_of_bounds_is_refused(default_model):
    backbone = default_model.backbone
    with pytest.raises(IndexError, match="outside the vocabulary"):
        backbone.read_texts([[backbone.vocabulary.start, 50257]])
    with pytest.raises(IndexError, match="longer than the model's context"):
        backbone.read_texts([[backbone.vocabulary.start] * 1025])
    with pytest.raises(ValueError, match="rows of 768 float32"):
        backbone.logits(torch.zeros(1, 769))


@needs_int8
@pytest.mark.parametrize("architecture", ["tiny_llama", "tiny_gpt2"])
def test_models_that_the_fused_pass_does_not_fit_run_in_int8_too(request, architecture):
    def states(precision):
        pretrained = load_pretrained(request.getfixturevalue(architecture))
        return Backbone(pretrained, torch.device("cpu"), precision).read_texts([range(30)])[0]

    assert 0 < (states("int8") - states("float32")).std() < 0.1


if __name__ == "__main__":
    check_linear(6, 130, 70)
    check_saturation()
