import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from files.documents.sample_sites import (
    PAGES,
    SITES,
    source_of,
    translated_page,
    with_words,
    write_sites,
)
from files.documents.stand_in import Translation, asked, each_word, given_back, run, translated
from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import limited
from twinserve_models.files.documents.formats import open_document

longer = each_word(lambda word: f"{word}x")
LINKED = "See [it](#big-dogs).\n\n"


@pytest.mark.parametrize("page", PAGES)
def test_prose_inside_a_generators_syntax_changes_and_nothing_else(page, tmp_path):
    write_sites(tmp_path)
    assert translated_page(tmp_path / page, longer) == with_words(
        (SITES / page).read_text(), longer
    )


@pytest.mark.parametrize("page", PAGES)
def test_a_second_update_finds_nothing_to_do(page):
    german = Translation(page, source_of((SITES / page).read_text()), translate=longer)
    first = german.text
    assert (german.update(german.source).text, german.asked, german.faults()) == (first, [], [])
    assert {note.by for note in german.record.entries} == {"twinserve"}


def test_an_import_or_a_component_stays_in_markdown_too():
    page = (
        "import Tabs from '@theme/Tabs';\n\n<Card options={{ size: 'large' }} />\n\nimport duty\n"
    )
    assert asked("a.md", page) == ["import duty"]
    assert asked("a.md", "<Card options={{ size: 'large' }} />\nDogs\n") == ["Dogs"]


def test_an_import_does_not_hide_liquids_tags():
    page = "import a from 'a';\n\nHi\n\n{% highlight python %}\nfor dog in x:\n{% endhighlight %}\n"
    assert asked("a.md", page) == ["Hi"]


def test_four_spaces_stay_inside_an_item_only_for_mkdocs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "mkdocs.yml").write_text("site_name: a\n")
    page = "  1.  {}\n\n    - {}\n\n    {}\n\n{}\n\n    code\n"
    for name in ("docs/a.md", "README.md"):
        (tmp_path / name).write_text(page.format("Dog", "Cat", "Cow", "Hen"))
    assert translated_page(tmp_path / "docs/a.md") == page.format("DOG", "CAT", "COW", "HEN")
    assert translated_page(tmp_path / "README.md") == page.format("DOG", "Cat", "Cow", "HEN")


def test_mkdocs_without_attribute_lists_gets_an_anchor_in_html(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "mkdocs.yml").write_text("site_name: a\nextra:\n  a: b\n")
    for page in ("docs/a.md", "README.md"):
        (tmp_path / page).write_text("## A & b\n")
    assert translated_page(tmp_path / "docs/a.md", longer) == '## Ax & bx<a id="a-b"></a>\n'
    assert translated_page(tmp_path / "README.md", longer) == "## Ax & bx\n"


def test_to_mkdocs_an_inline_tag_starts_no_html(tmp_path):
    write_sites(tmp_path)
    (page := tmp_path / "mkdocs/docs/a.md").write_text("<small>\n:a-dog: `a > b` c\n</small>\n")
    assert translated_page(page, longer) == "<small> :a-dog: `a > b` cx </small>\n"
    page.write_text("<div>\na\n</div>\n`a > b` c\n\n<p markdown>[d]</p>\n\n[d]: /d\n")
    assert translated_page(page, longer).startswith(
        "<div>\nax\n</div>\n`a > b` cx\n\n<p markdown>[dx][d]</p>"
    )


def test_an_underlined_heading_does_not_become_a_table():
    assert run("a.md", text := "|a\nb\n---\n")[0].text == text


def test_outside_a_site_only_a_heading_that_links_lead_to_is_pinned():
    text = translated("a.md", f"{LINKED}# Big dogs!\n\nBig cats\n---\n", longer)
    assert text.endswith('# Bigx dogsx!<a id="big-dogs"></a>\n\nBigx catsx\n---\n')


def test_a_pin_outlasts_edits_and_follows_its_source():
    german = Translation("a.md", "# Big dogs\n", translate=longer).edit("Bigx dogsx", "Hunde")
    assert german.update(f"{LINKED}# Big dogs\n").text.endswith('# Hunde<a id="big-dogs"></a>\n')
    assert german.update("## Big dogs\n").text == '## Hunde<a id="big-dogs"></a>\n'
    german.update("## Big dogs {#big}\n")
    assert (german.text, german.asked, german.retired) == ("## Hunde {#big}\n", [], [])
    assert german.update("## Big dogs {#large}\n").text == "## Hunde {#large}\n"
    assert german.update("Big dogs\n").text == "Hunde\n"
    assert german.retired == []


def test_an_anchor_that_cannot_be_pinned_is_reported():
    page = '[Go](#dogs-big-ones)\n\n# Dogs\n\n=== "Big ones"\n\n=== "Small"\n\n# New {{ year }}\n'
    assert [(each.kind, each.line) for each in run("a.md", page, longer)[0].findings] == [
        ("check", 5),
        ("check", 9),
    ]


def test_a_short_reference_before_a_footnote_or_after_a_comment_finds_its_address():
    text = translated("a.md", "See [a][^1],\n<!-- b --> and [a].\n\n[a]: /a\n", longer)
    assert text.startswith("Seex [ax][a][^1], <!-- b --> andx [ax][a].\n")


def test_a_short_reference_before_a_stray_bracket_finds_its_address():
    assert translated("a.md", "[a](\n\n[a]: /a\n", longer).startswith("[ax][a](\n")


def test_a_number_that_moves_to_the_front_makes_no_heading():
    assert translated("a.md", "- Fixes #12", lambda _: "#12 behoben") == "- \\#12 behoben"


def test_a_translators_own_anchor_stays():
    german = Translation("a.md", f"{LINKED}# Big dogs\n", translate=longer)
    own = german.edit('<a id="big-dogs"></a>', " {#hunde}").edit("#big-dogs", "#hunde").text
    assert german.update(german.source).text == own


@pytest.mark.parametrize("value", ["Dogs", "'Dogs'", ">-\n  Big\n  dogs", "Big\n  dogs  # why"])
@pytest.mark.parametrize("words", ['Sie: "ja" #1', "No", "12"])
def test_a_title_stays_one_string(value, words):
    text = translated("a.md", f"---\ntitle: {value}\nid: dogs\n---\n", lambda _: words)
    assert next(yaml.safe_load_all(text)) == {"title": words, "id": "dogs"}


def test_a_translators_front_matter_outlasts_the_sources_changes():
    german = Translation("a.md", "---\ntitle: Dogs\nweight: 1\n---\n\nHi\n")
    german.edit("title: DOGS", "title: Hunde\nslug: hunde")
    german.update("---\ntitle: Dogs\nweight: 2\ndescription: Big\n---\n\nHi\n")
    assert german.text == "---\ntitle: Hunde\nslug: hunde\nweight: 2\ndescription: BIG\n---\n\nHI\n"


@pytest.mark.parametrize("name", ["a.md", "a.mdx"])
@pytest.mark.parametrize(
    "term", ["[x](javascript:alert(1))", "[x](a b)", "<javascript:a>", "<3", "{a", "{{ a }}", "$a$"]
)
def test_a_glossarys_term_stays_text(name, term):
    written = translated(name, "A dog.", lambda text: text.replace("dog", term))
    parser = MarkdownIt("commonmark")
    parser.validateLink = lambda url: True
    [text] = parser.parseInline(written)[0].children
    assert text.content == f"A {term}."
    assert not {"{", "<", "["} & set(written.replace("\\{", "").replace("\\[", ""))


@pytest.mark.parametrize(
    "marked",
    [
        '<textarea placeholder="«Say»">Keep <b></textarea><input type=button value="«Go»">',
        '<input type="reset" value="«Clear»"><input type="submit" name="a" value="Sent">',
        '<optgroup label="«Dogs»"><option label="«Rex»" value="rex"><track label="«Words»">',
        '<table><tr><th abbr="Age" translate="no">Age<th abbr="«Name»">«Name»</table>',
        '<div translate="no">Rex <p title="Rex">Rex <b translate="yes">«sits»</b> Rex</div>«Hi»',
        '<p>«See» <span translate="no">Rex <i translate="">«and»</i> Max</span> «run»',
        '<p translate="no">Rex <b>Max<div>«Dogs»</div><p translate="no">Rex<ul><li>«Cats»</ul>',
        '<ul><li translate="no"><p>Rex<ul><li>Max</ul><li>«Dogs»</ul>',
        '<dl><dt class="notranslate">Rex<dd>«A dog»</dl>',
        '<li><a lang="fr" href="/fr">Français</a><li lang="ja">日本語<li>«Other»',
        '<p>«They say» <q lang="fr">bon <b>chien</b></q> «here»',
        '<script>if (a<b) "<p>dog"</script><p>«Dog» {{ a < b }}',
    ],
)
def test_html_is_translated_as_its_standard_says(marked):
    assert translated("a.html", source_of(marked), longer) == with_words(marked, longer)


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_a_part_in_the_sources_language_names_the_new_one(name):
    text = translated(name, 'A <i lang="en-US">dog</i> <i lang="la">canis</i>', language="de_AT")
    assert text == 'A <i lang="de-AT">DOG</i> <i lang="la">canis</i>'


SCRAPS = [
    *("\n", "\n\n", "    ", "\t", "dog ", "# ", "> ", "- ", ": ", "|", "|-|\n", "`", "```", "$$"),
    *('!!! a "b"', '=== "b"', ":::a b", "/// a | b", "[^a]: ", '[a]: b "c"', "---\n", "title: "),
    *("{", "}", "{#a}", "{{", "}}", "{% a %}", "{{< code >}}", "{{< /code >}}", "[", "](a)", "!["),
    *("<A", ' label="b"', ">", "</A>", "<div markdown>", '<p translate="no">', "<!--", "\xa0"),
]


@pytest.mark.parametrize("name", ["a.md", "a.mdx", "a.html"])
@given(st.lists(st.sampled_from(SCRAPS), max_size=10).map("".join))
def test_any_page_is_refused_or_keeps_its_blocks(name, text):
    try:
        source = open_document(text.encode(), name).document
    except DataError:
        return
    assert given_back(name, text) == text
    output = open_document(run(name, text, longer)[0].text.encode(), name, like=source).document
    assert [each.name for each in output.entries] == [each.name for each in source.entries]


def test_openings_with_no_end_are_read_once():
    assert len(open_document(b"$$ a\n\n" * 3000, "a.md").document.entries) == 3000
    [finding] = run("a.md", "![" * 9000 + "a")[0].findings
    assert finding.message.endswith("opened here that is never closed")


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("a.mdx", "a\n\n{a\n", "an expression never ends"),
        ("a.md", "> # a\nb\n" * 3000, "too much is opened"),
        ("a.md", "a\n\ufdd0", r"line 2: U\+FDD0 is no character"),
    ],
)
def test_a_page_that_cannot_be_read_is_refused(name, text, says):
    with pytest.raises(DataError, match=says):
        open_document(text.encode(), name)


@pytest.mark.parametrize(
    ("name", "text"), [("a.md", "|a|\n|-|\n" + "|a|\n" * 50), ("a.html", "<td>a" * 50)]
)
def test_a_limit_stops_the_parser_before_it_reaches_a_later_fault(name, text):
    with limited(10), pytest.raises(DataError, match="more than 10 entries"):
        open_document(f"{text}\n{'>' * 100}\n\n{'<a ' * 30}".encode(), name)
