import pytest

from twinserve_models.errors import DataError
from twinserve_models.translation.protection.glossary_table import parse_glossary

SERVED = ["en", "de", "fr", "cs"]


def test_a_spreadsheet_gives_each_term_by_language():
    sheet = (
        "Our terms\n\nid;English;de-DE;fr;de_notes\n1;dog; Vierbeiner ;;x\n2;bag;;;\n3;key;;clé;\n"
    )
    assert parse_glossary(sheet.encode("utf-16"), "terms.csv", SERVED) == [
        {"en": "dog", "de": "Vierbeiner"},
        {"en": "key", "fr": "clé"},
    ]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("term,translation\ndog,Hund\n", "two or more of the languages .* 'term', 'translation'"),
        ("en,de,German\ndog,Hund,Tier\n", "two columns in de"),
        (f"en,de\ndog,Hund\ncat,{'a' * 201}\n", "line 3: a term has more than 200"),
    ],
)
def test_a_bad_table_is_explained(sheet, message):
    with pytest.raises(DataError, match=message):
        parse_glossary(sheet.encode(), "terms.csv", SERVED)


def test_empty_columns_count_against_the_limit():
    content = "en,de" + "," * 20_000 + "\ndog,Hund" * 200
    with pytest.raises(DataError, match="2,000,000 cells"):
        parse_glossary(content.encode(), "terms.csv", ["en", "de"])
