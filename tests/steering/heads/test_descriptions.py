import pytest

from twinserve_models.errors import InputError, LoadError
from twinserve_models.steering.heads import descriptions
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("beekeeping", [" beekeeping"]),
        ("crime and the police", [" crime", " police"]),
        ("The stock market.", [" stock market"]),
        ("I was so scared that I could not move.", []),
        ("the", []),
    ],
)
def test_the_cues_spell_the_subjects_of_a_short_description(default_model, text, phrases):
    job = default_model.prepare_generation(GenerationRequest(about=text))
    [description] = job.descriptions.values()
    cues, pieces = description.cues, default_model.backbone.vocabulary.pieces
    assert len(set(cues["token"])) == descriptions.CUES
    spelt = "".join(pieces[int(token)] for token in cues["token"][cues["pull"] > 1])
    assert spelt == "".join(phrases)


def test_without_the_encoder_only_about_is_refused(default_model, monkeypatch):
    def fail(name):
        raise LoadError("It is not here.")

    monkeypatch.setattr(descriptions, "SentenceEncoder", fail)
    model = SteeredModel(default_model.backbone, default_model.head_sets)
    assert model.load_encoder() == model.describe()["about"]["reason"] == "It is not here."
    with pytest.raises(InputError, match=r"`about` is not available\. It is not here"):
        model.prepare_generation(GenerationRequest(about="chess"))
    [result] = model.generate([GenerationRequest(attributes=["sports"], max_tokens=2)])
    assert list(result.choices[0].attributes) == ["sports"]
