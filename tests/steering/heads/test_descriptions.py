import pytest

from twinserve_models.errors import InputError, LoadError
from twinserve_models.steering.heads import descriptions
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest


@pytest.mark.parametrize(
    ("about", "heading"),
    [
        ("beekeeping", "On the subject of beekeeping\n\n"),
        (["jazz", "I was scared.", "rain"], "On the subject of jazz and rain\n\nI was scared.\n\n"),
        ({"jazz": 0.4, "rain": -1, "chess": 0}, ""),
    ],
)
def test_the_backbone_reads_strong_descriptions_as_a_heading(default_model, about, heading):
    job = default_model.prepare_generation(GenerationRequest("Last week,", about=about))
    assert job.tokens == default_model.backbone.vocabulary.encode(heading + "Last week,")


@pytest.mark.parametrize("prompt", ["Last week,", [5956, 1285, 11]])
def test_the_heading_shows_in_no_reply(default_model, prompt):
    request = GenerationRequest(prompt, about="chess", max_tokens=2, echo=True, logprobs=0, seed=0)
    [result] = default_model.generate([request])
    [choice] = result.choices
    assert choice.text.startswith("Last week,")
    assert "".join(token.text for token in choice.tokens) == choice.text
    assert (result.prompt_tokens, result.cached_tokens) == (3, 0)


def test_a_heading_gives_way_to_a_prompt_that_fills_the_context(default_model):
    prompt = " a" * (default_model.context_length - 6)
    job = default_model.prepare_generation(GenerationRequest(prompt, about="chess", max_tokens=5))
    assert job.tokens == default_model.backbone.vocabulary.encode(prompt)


def test_the_cues_are_the_nearest_words(default_model):
    job = default_model.prepare_generation(GenerationRequest(about="beekeeping"))
    cues, pieces = (
        job.descriptions["about:beekeeping"].cues,
        default_model.backbone.vocabulary.pieces,
    )
    assert len(set(cues["token"])) == descriptions.CUES
    assert " bees" in [pieces[int(token)] for token in cues["token"][:5]]


def test_without_the_encoder_only_about_is_refused(default_model, monkeypatch):
    def fail(name):
        raise LoadError("It is not here.")

    monkeypatch.setattr(descriptions, "SentenceEncoder", fail)
    model = SteeredModel(default_model.backbone, default_model.head_sets)
    assert model.load_encoder() == model.describe()["about"]["reason"] == "It is not here."
    with pytest.raises(InputError, match=r"`about` is not available\. It is not here"):
        model.prepare_generation(GenerationRequest(about="chess"))
    [result] = model.generate([GenerationRequest(attributes=["sports"], max_tokens=8, seed=0)])
    assert list(result.choices[0].attributes) == ["sports"]
