import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from twinserve_models.errors import LoadError
from twinserve_models.kernels import int8
from twinserve_models.steering.backbone import backbone as backbones
from twinserve_models.steering.backbone.attention import Rows
from twinserve_models.steering.backbone.backbone import Backbone, resolve_precision
from twinserve_models.steering.backbone.fused import FusedLayers
from twinserve_models.steering.backbone.pretrained import load_pretrained
from twinserve_models.steering.requests import ScoreRequest

CPU = torch.device("cpu")
TEXTS = [
    "Rain delayed the start of the final, but the visitors still won by six wickets.",
    "My grandmother kept bees, and every autumn the whole kitchen smelled of wax.",
    "The bank cut its forecast for next year after a sharp fall in exports to Asia.",
]
needs_int8 = pytest.mark.skipif(not int8.is_available(), reason="this CPU has no int8 kernels")


def cached_logits(backbone, texts):
    """Read texts in one batch, through scattered slots, in a different mix of sizes each pass."""
    cache = backbone.new_cache(256)
    cache.keys.fill_(torch.nan)
    cache.values.fill_(torch.nan)
    slots = np.random.default_rng(0).permutation(256).reshape(4, 64)
    states, read = [[] for _ in texts], [0] * len(texts)
    for sizes in ((1, 2, 1), (1, 5, 3), (1, 1, 4), (1, 1, 1), (6, 1, 2)):
        places = [(n, read[n] + step) for n, size in enumerate(sizes) for step in range(size)]
        columns = zip(*((texts[n][position], position, n) for n, position in places), strict=True)
        rows = Rows(*map(np.array, columns), slots)
        for n, part in enumerate(backbone.read(rows, cache).split(sizes)):
            states[n].append(part)
            read[n] += len(part)
    return [backbone.logits(torch.cat(parts)) for parts in states]


def assert_like_transformers(backbone, tolerance):
    stock = AutoModelForCausalLM.from_pretrained(backbone.name, dtype=torch.float32)
    texts = [backbone.vocabulary.encode(text) for text in TEXTS]
    texts[1] = texts[1][1:]  # opens with an ordinary token
    for text, logits in zip(texts, cached_logits(backbone, texts), strict=True):
        with torch.no_grad():
            expected = stock(torch.tensor([text[: len(logits)]])).logits[0]
        torch.testing.assert_close(logits, expected, atol=tolerance, rtol=0)


def test_cached_batched_logits_equal_transformers_for_gpt2(exact_model):
    assert_like_transformers(exact_model.backbone, 1e-3)


@pytest.mark.parametrize("architecture", ["tiny_llama", "tiny_gpt2"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("float16", 0.05)])
def test_both_attention_paths_equal_transformers(request, architecture, precision, tolerance):
    # float16 takes the padded path, which is the reference on a GPU.
    pretrained = load_pretrained(request.getfixturevalue(architecture))
    assert_like_transformers(Backbone(pretrained, CPU, precision), tolerance)


@needs_int8
def test_int8_is_the_default_and_keeps_the_perplexity(exact_model, default_model):
    request = ScoreRequest(text=" ".join(TEXTS))
    [exact], [fast] = exact_model.score([request]), default_model.score([request])
    assert default_model.precision == "int8"
    assert default_model.fingerprint != exact_model.fingerprint
    assert fast.perplexity == pytest.approx(exact.perplexity, rel=0.02)
    assert fast.attributes == pytest.approx(exact.attributes, abs=0.02)


@needs_int8
@pytest.mark.parametrize("name", ["gpt2", "fused-llama", "fused-qwen2", "fused-qwen3"])
def test_the_kernel_follows_transformers_in_any_batch(small_model, name, tiny_llama, tmp_path):
    AutoTokenizer.from_pretrained(tiny_llama).save_pretrained(tmp_path)
    stock = AutoModelForCausalLM.from_pretrained(small_model(name, CPU).name).requires_grad_(False)
    torch.manual_seed(0)
    for vector in (each for each in stock.parameters() if each.ndim == 1):
        vector += torch.randn_like(vector) * 0.3  # gains start at 1, and biases at 0
    stock.save_pretrained(tmp_path)
    pretrained = load_pretrained(str(tmp_path))
    assert FusedLayers.fits(pretrained.config)
    backbone, texts = Backbone(pretrained, CPU, "int8"), [range(n, n + 11) for n in (0, 40, 80)]
    for text, logits in zip(texts, cached_logits(backbone, texts), strict=True):
        read = text[: len(logits)]
        expected = stock(torch.tensor([read])).logits[0]
        assert (logits - expected).std() < 0.06 * expected.std()
        assert torch.equal(logits, backbone.logits(backbone.read_texts([read])[0]))


@needs_int8
def test_auto_keeps_float32_where_int8_would_cost_too_much(small_model, monkeypatch):
    assert small_model("fused-llama", CPU, "auto").precision == "int8"
    monkeypatch.setattr(backbones, "_TOLERANCE", 1e-5)
    assert small_model("fused-llama", CPU, "int8").precision == "int8"
    model = small_model("fused-llama", CPU, "auto")
    assert model.precision == "float32"
    assert_like_transformers(model.backbone, 1e-3)


def test_precision_follows_the_device_and_is_never_swapped():
    cuda = torch.device("cuda")
    assert resolve_precision("auto", cuda, "gpt2") == "float16"
    assert resolve_precision("auto", cuda, "llama") == "bfloat16"
    with pytest.raises(LoadError, match="int8 needs --device cpu"):
        resolve_precision("int8", cuda, "gpt2")
    with pytest.raises(LoadError, match="Unknown precision 'int4'"):
        resolve_precision("int4", CPU, "gpt2")
