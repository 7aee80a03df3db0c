from pathlib import Path

import pytest

from twinserve_models.files.documents.naming import (
    app_sources,
    falls_back,
    languages_in,
    path_in,
    translated_name,
    usual_pattern,
)


@pytest.mark.parametrize(
    ("source", "language", "output"),
    [
        ("res/values/strings.xml", "de", "res/values-de/strings.xml"),
        ("res/values-en/strings.xml", "de-CH", "res/values-de-rCH/strings.xml"),
        ("res/values/strings.xml", "sr-Latn", "res/values-b+sr+Latn/strings.xml"),
        ("res/values/strings.xml", "es-419", "res/values-b+es+419/strings.xml"),
        ("App/Base.lproj/Main.strings", "de", "App/de.lproj/Main.strings"),
        ("en.lproj/Localizable.strings", "pt-BR", "pt-BR.lproj/Localizable.strings"),
        ("messages.properties", "de_CH", "messages_de_CH.properties"),
        ("JabRef_en_US.properties", "de", "JabRef_de.properties"),
        ("error_log.properties", "de", "error_log_de.properties"),
        ("App.resx", "de-CH", "App.de-CH.resx"),
        ("My.App.en.resx", "de", "My.App.de.resx"),
        ("Strings/en-US/Resources.resw", "de-DE", "Strings/de-DE/Resources.resw"),
        ("po/app.pot", "de_AT", "po/app.de_AT.po"),
    ],
)
def test_a_translation_is_where_its_platform_looks(source, language, output, tmp_path):
    pattern = str(usual_pattern(tmp_path / source))
    path = path_in(pattern, language)
    assert path == tmp_path / output
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    assert languages_in(pattern) == [language]


def test_a_bare_name_shows_its_platform_by_the_folder_it_is_in(tmp_path, monkeypatch):
    (tmp_path / "values").mkdir()
    monkeypatch.chdir(tmp_path / "values")
    assert usual_pattern(Path("strings.xml")) == Path("../values-{lang}/strings.xml")
    assert translated_name("strings.xml", "de") == "strings.de.xml"
    assert translated_name("messages_en.properties", "de-CH") == "messages_de_CH.properties"


def test_androids_other_qualifiers_are_no_languages(tmp_path):
    for qualifier in ("de", "de-land", "night", "v21", "car", "pt-rBR"):
        (tmp_path / f"values-{qualifier}").mkdir()
        (tmp_path / f"values-{qualifier}/strings.xml").touch()
    pattern = str(tmp_path / "values-{lang}/strings.xml")
    assert languages_in(pattern) == ["de", "pt-BR"]
    tags = ("de", "de-CH", "pt-BR", "en-GB")
    assert [tag for tag in tags if falls_back(pattern, tag, "en")] == ["de-CH", "en-GB"]


def test_android_keeps_the_spelling_that_a_folder_has(tmp_path):
    (path := tmp_path / "values-b+ast/strings.xml").parent.mkdir()
    path.touch()
    assert path_in(str(tmp_path / "values-{lang}/strings.xml"), "ast") == path


def test_an_apps_sources_are_neither_its_translations_nor_its_settings():
    sources = "a/values/strings.xml a/Shop.properties a/en.lproj/A.strings a/A.resx a/A.xcstrings"
    others = "a/values/colors.xml a/values-de/strings.xml a/Shop_en.properties a/gradle.properties"
    others += " a/de.lproj/A.strings a/A.de.resx a/layout/main.xml"
    found = app_sources(map(Path, f"{others} {sources}".split()), "en")
    assert set(found) == set(map(Path, sources.split()))
