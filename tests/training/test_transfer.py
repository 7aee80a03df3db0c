import pytest
import torch
from typer.testing import CliRunner

from twinserve.cli import app
from twinserve_models.errors import InputError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import load_pretrained
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import save_heads
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest
from twinserve_models.training.heads.lessons import Passage, read_lessons
from twinserve_models.training.heads.regression import agreement_of, regressed
from twinserve_models.training.heads.transfer import transfer_heads

CPU = torch.device("cpu")


def test_heads_are_carried_to_another_vocabulary(tiny_llama, default_model, tmp_path):
    flags = ["adapt", "--model", tiny_llama, "--texts", "10", "--out", str(tmp_path)]
    printed = CliRunner().invoke(app, flags, catch_exceptions=False).stdout
    assert "toxic: correlation" in printed
    native = SteeredModel.load(tiny_llama, device=CPU, heads=[tmp_path])
    assert (native.guide, native.attributes) == (None, default_model.attributes)
    request = GenerationRequest(attributes={"toxic": -1}, about="tea", max_tokens=3, min_tokens=3)
    [result] = native.generate([request])
    assert set(result.choices[0].attributes) == {"toxic", "about:tea"}


def test_adapted_heads_replace_the_guide(tiny_gpt2, default_model, tmp_path):
    guided = SteeredModel.load(tiny_gpt2, device=CPU, precision="float32")
    adapted = transfer_heads(guided.backbone, default_model, 10, 0, lambda *_: None)
    save_heads(tmp_path, adapted.heads, guided.backbone, adapted.terms, adapted.about)
    native = SteeredModel.load(tiny_gpt2, device=CPU, precision="float32", heads=[tmp_path])
    assert (native.guide, native.attributes) == (None, guided.attributes)
    assert native.describe()["about"]["available"]
    assert all(heads.terms in native.head_sets[0].terms for heads in guided.head_sets)


def test_gpt2_has_nothing_to_adapt(tmp_path):
    flags = ["adapt", "--model", "openai-community/gpt2", "--out", str(tmp_path)]
    with pytest.raises(InputError, match="nothing to adapt"):
        CliRunner().invoke(app, flags, catch_exceptions=False)


def test_regression_recovers_a_head_for_a_backbone_that_holds_the_same_information():
    torch.manual_seed(0)
    teacher = GeminiHead(["a", "b"], 48, 16).requires_grad_(False)
    states, embeddings, scales = (
        torch.randn(900, 48),
        torch.randn(300, 48),
        torch.linspace(-3, 3, 48),
    )
    prefixes, gates = teacher.encode_prefix(states), teacher.encode_token(embeddings)
    student = regressed(teacher, states[99:] * scales, prefixes[99:], embeddings + 1, gates)
    agreement = agreement_of(student, states[:99] * scales, teacher, states[:99], teacher.labels)
    assert min(agreement.values()) > 0.95
    torch.testing.assert_close(student.encode_token(embeddings + 1), gates, atol=0.02, rtol=0)


def test_lessons_pair_each_token_with_the_teachers_rating_of_the_same_text(tiny_llama, exact_model):
    backbone, teacher = Backbone(load_pretrained(tiny_llama), CPU, "float32"), exact_model.backbone
    passages = [
        Passage([0, 5, 6], "the day was é"),
        Passage([0, 5, 7], ""),
        Passage([0], "Hi day#"),
    ]
    lessons = read_lessons(backbone, teacher, passages, lambda *_: None)
    assert lessons.texts.unique().tolist() == [0, 1, 2]
    wholes = [[*each.context, *backbone.vocabulary.encode(each.text)[1:]] for each in passages]
    pairs = zip(backbone.read_texts(wholes), passages, strict=True)
    expected = torch.cat([states[len(each.context) - 1 :] for states, each in pairs])
    torch.testing.assert_close(lessons.states, expected, atol=1e-4, rtol=0)
    # "H" and "i" are two tokens to the backbone, and one to the teacher. A mark changes nothing.
    [taught] = teacher.read_texts([teacher.vocabulary.encode("Hi day")])
    torch.testing.assert_close(
        lessons.teacher_states[-5:], taught[[0, 1, 1, 2, 2]], atol=1e-3, rtol=0
    )
