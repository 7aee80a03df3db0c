import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, SYNTAX, Translation, asked, given_back, run, translated

VALUES = st.recursive(
    PROSE | SYNTAX | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(PROSE, inner, max_size=3),
    max_leaves=8,
)
RAILS = """\
# Greetings
en:
  hello: &hi Hello, %{name}!  # on the front page
  again: *hi
  quoted: 'It''s here'
  help: >
    A long
    line.

  order:
    - :day
    - :month
  enabled: yes
  books:
    one: One book
    other: "%{count} books"
"""


def test_only_the_strings_of_json_change():
    text = '{\n\t"b": {"save": "Save {{name}}", "n": 1.50},  "a": ["Up", null, "#ff0000"]\n}'
    assert translated("en.json", text) == text.replace("Save", "SAVE").replace("Up", "UP")


def test_notes_for_translators_are_no_messages():
    arb = '{"@@locale": "en", "hi": "Hello", "@hi": {"description": "A greeting"}}'
    assert translated("app.arb", arb) == arb.replace('"en"', '"de"').replace("Hello", "HELLO")
    chrome = '{"hi": {"message": "Hello $USER$", "description": "A greeting"}}'
    assert asked("messages.json", chrome) == ["Hello {0}"]


def test_yaml_keeps_its_comments_and_anchors_and_names_its_language():
    text = translated("en.yml", RAILS)
    assert "# Greetings\nde:\n" in text
    assert "  # on the front page\n  again: *hi\n" in text
    assert yaml.safe_load(text)["de"] == {
        "hello": "HELLO, %{name}!",
        "again": "HELLO, %{name}!",
        "quoted": "IT'S HERE",
        "help": "A LONG LINE.\n",
        "order": [":day", ":month"],
        "enabled": True,
        "books": {"one": "ONE BOOK", "other": "%{count} BOOKS"},
    }


def test_rails_gets_a_key_for_each_of_the_targets_plural_forms():
    assert yaml.safe_load(translated("en.yml", RAILS, language="cs"))["cs"]["books"] == {
        "one": "ONE BOOK",
        **dict.fromkeys(["few", "many", "other"], "%{count} BOOKS"),
    }


@pytest.mark.parametrize(
    ("language", "keys"),
    [
        ("cs", "n_zero n_one n_few n_many n_other p_ordinal_other"),
        ("fr", "n_zero n_one n_many n_other p_ordinal_one p_ordinal_other"),
        ("ja", "n_zero n_other p_ordinal_other"),
    ],
)
def test_i18next_gets_a_key_for_each_of_the_targets_plural_forms(language, keys):
    own = "n_zero n_one n_other p_ordinal_one p_ordinal_two p_ordinal_few p_ordinal_other"
    steps = {"step_one": "Up", "step_two": "Down", "step_other": "Away"}
    source = json.dumps(dict.fromkeys(own.split(), "{{count}} dogs") | steps, indent=2)
    assert list(json.loads(translated("en.json", source, language=language))) == [
        *keys.split(),
        *steps,
    ]


@given(VALUES, st.sampled_from([None, 2]), st.booleans())
def test_the_identity_gives_json_back(value, indent, is_ascii):
    text = json.dumps({"key": value}, indent=indent, ensure_ascii=is_ascii)
    assert given_back("en.json", text) == text


@given(VALUES, st.sampled_from([None, '"', "'", "|", ">"]), st.booleans())
def test_the_identity_gives_yaml_back(value, style, is_flow):
    text = yaml.dump({"key": value}, default_style=style, default_flow_style=is_flow, width=20)
    assert given_back("en.yaml", text) == text


@pytest.mark.parametrize("spelt", ["dog", "'dog'", '"dog"', "|-\n  dog", ">-\n  dog"])
@given(written=st.sampled_from(["no", "null", "1", "a: b", "a #b"]) | SYNTAX.filter(str.strip))
def test_any_translation_reads_back_from_yaml(spelt, written):
    output, _ = run("en.yml", f"key: {spelt}\nnext: 1\n", lambda _: written)
    value = "dog" if output.findings else written.strip()
    assert yaml.safe_load(output.text) == {"key": value, "next": 1}


def test_a_key_that_is_added_takes_no_comment_from_its_neighbour():
    old = "x: Oben\ng:\n  # about a\n  a: Hoch\n  l: [Links]  # about l\n"
    own = Translation("a.yml", "x: Top\ng:\n  a: Up\n  l: [Left]\n", old)
    own.update("x: Top\ng:\n  m: New\n  a: Up\n  l: [Left]\n  z: Last\n")
    assert own.text == old.replace("g:\n", "g:\n  m: NEW\n") + "  z: LAST\n"
