import pytest

from twinserve_models.errors import InputError, LoadError
from twinserve_models.steering.presets import DESCRIBED, STEERED
from twinserve_models.steering.requests import GenerationRequest


@pytest.fixture
def prepare(default_model):
    model = default_model.enforcing(["negative=-1"])
    return lambda **options: model.prepare_generation(GenerationRequest(**options))


@pytest.mark.parametrize(
    ("asked", "strength"),
    [
        ({}, -1),
        ({"negative": 2}, -1),
        ({"Negative": 0}, -1),
        ({"negative": -3}, -3),
        ({"sports": 2}, -2),
    ],
)
def test_a_request_can_strengthen_an_enforced_attribute_and_never_weaken_it(
    prepare, asked, strength
):
    assert prepare(attributes=asked).strengths["negative"] == strength


def test_sampling_options_leave_the_heads_their_say(prepare):
    weak = {"attribute_weight": 0, "attribute_top_p": 1, "top_k": 1, "top_p": 0, "ease_in": 99}
    assert prepare(**weak, ease_off=0.5).sampling == prepare().sampling
    assert prepare(about="chess", ease_in=99).sampling.ease_in == DESCRIBED.ease_in
    assert prepare(preset="paper").sampling.attribute_weight == STEERED.attribute_weight


def test_what_is_enforced_towards_is_not_eased_in(default_model):
    request = GenerationRequest(about="chess")
    assert default_model.enforcing(["sports"]).prepare_generation(request).sampling.ease_in == 0


@pytest.mark.parametrize("options", [{"logit_bias": {5: 100}}, {"attributes": {"positive": -1}}])
def test_what_would_override_it_is_refused(prepare, options):
    with pytest.raises(InputError, match="This server enforces negative"):
        prepare(**options)


def test_it_outlives_a_reload_of_the_heads(default_model):
    reloaded = default_model.enforcing(["sports"]).with_heads([])
    assert reloaded.describe()["enforced"] == {"sports": 1}
    assert default_model.describe()["enforced"] == {}


@pytest.mark.parametrize("entry", ["nonsense=1", "sports=0", "sports=much", "sports=nan"])
def test_a_bad_entry_names_the_flag(default_model, entry):
    with pytest.raises(LoadError, match="--enforce"):
        default_model.enforcing([entry])
