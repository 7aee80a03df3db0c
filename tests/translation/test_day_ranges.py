import pytest

from twinserve_models.translation.rules.day_ranges import find_day_ranges
from twinserve_models.translation.sentences.splitting import Document


@pytest.mark.parametrize(
    ("language", "text", "target", "part"),
    [
        ("en", "Our office is open Mon-Fri, 9am-5pm.", "de", "Mo–Fr"),
        ("en", "Tues. - Thurs. 9:00", "fr", "Mar–jeu"),
        ("en", "We are open Monday–Saturday.", "cs", "pondělí–sobota"),
        ("de", "Geöffnet Mo.-Fr. von 9 bis 18 Uhr.", "en", "Mon–Fri"),
        ("fr", "Ouvert lun.-ven. de 9 h à 18 h.", "cs", "po–pá"),
        ("cs", "SO–NE ZAVŘENO", "en", "SAT–SUN"),
    ],
)
def test_a_range_has_the_targets_days(translate, language, text, target, part):
    assert part.casefold() in translate(text, language, targets=[target])[target].casefold()


@pytest.mark.parametrize(
    ("language", "text"),
    [("cs", "Ne – po obědě."), ("de", "Es war so-so."), ("en", "A Mon-Wed-Fri class in mid-May.")],
)
def test_what_only_looks_like_a_range_is_none(language, text):
    assert not list(find_day_ranges(text, language))


def test_its_last_dot_ends_a_sentence_only_before_a_capital():
    text = "We deliver Mon.-Fri. from nine. We pack Sat.-Sun. That is all."
    assert len(Document(text, "en").sentences) == 3


def test_a_kept_range_stays(translate):
    assert "Mon-Fri" in translate("We are open Mon-Fri.", keep=["Mon-Fri"])["de"]
