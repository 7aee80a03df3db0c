import re
from html import escape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from files.documents.stand_in import PROSE, SYNTAX, asked, each_word, given_back, run, translated

# What is prose is in «guillemets».
MARKDOWN = """\
---
title: «Walkies»
layout: post
---
# «Dog» `walks`

«Read» [«a guide»](/guide "«Guide»"), _«the»_ [«rules»][rules] «and» ![«a map»](map.png).

```sh
walk the dog
```

> [!NOTE]
> «Press» <kbd>Enter</kbd>.

- [x] **«Done»**[^note]

  <details>
  <summary>«More»</summary>
  </details>

| «Name» | `a\\|b` |
| --- | --- |
| «Rex» | <https://example.com> |

<p align="center"><img alt="«Logo»" src="logo.png"></p>

[rules]: https://example.com/rules
[^note]: «Really».
"""
HTML = """\
<!doctype html>
<title>«Dogs»</title><meta name="description" content="«All about dogs»">
<script>let dog = "<b>dog</b>"</script>
<p>«Walk» <a href="/dog" title="«The dog»">«the» <b>«dog»</b></a> &amp; <code>x</code>.<br>
<img src="dog.png" alt='«A dog»'> <span translate="no">Good <i>dog</i></span> «sits»
<p><% if dog.hungry? %>«Feed» <%= dog.name %><% end %></p>
<ul><li translate="no">Rex<li>«Bone»</ul>
"""


def nested(*frames):
    def framed(inner):
        return st.builds(str.format, st.sampled_from(frames), inner)

    return st.lists(st.recursive(PROSE, framed, max_leaves=3), min_size=1, max_size=4).map(" ".join)


INLINE = nested("*{}*", "__{}__", "[{}](/u 't')", "`{}`", "<b>{}</b>", "{}\\*", "![{}](i)", "{}\nx")
BLOCKS = st.lists(
    st.builds(
        str.format,
        st.sampled_from(["{}", "# {}", "> {}", "- {}", "1. {}", "    {}", "| {} |\n| - |"]),
        INLINE,
    ),
    max_size=4,
).map("\n\n".join)
ELEMENTS = nested("<b>{}</b>", "<p>{}", '<a title="a dog">{}</a>', "{}<br>\n", "{}&nbsp;", "{}</i>")


def tree(text):
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    return [
        (t.type, t.attrGet("href"), t.attrGet("src"), t.content if "code" in t.type else "")
        for block in tokens
        for t in [block, *(block.children or ())]
        if t.type not in ("text", "softbreak")
    ]


def tags(text):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attrs: found.append((tag, [name for name, _ in attrs]))
    parser.handle_endtag = found.append
    parser.feed(text)
    return found


@pytest.mark.parametrize(("name", "marked"), [("a.md", MARKDOWN), ("a.html", HTML)])
def test_the_prose_changes_and_nothing_else(name, marked):
    expected = re.sub("«(.*?)»", lambda match: match[1].upper(), marked)
    assert translated(name, re.sub("[«»]", "", marked)) == expected


def test_wrapped_lines_are_one_sentence():
    text = "> - A woman is reading a\n>   book in the garden.  \n>   Yes\n"
    assert asked("a.md", text) == ["A woman is reading a book in the garden.", "Yes"]
    assert translated("a.md", text) == "> - A WOMAN IS READING A BOOK IN THE GARDEN.  \n>   YES\n"


def test_a_short_reference_still_finds_its_address():
    text = translated("a.md", "See [rules].\n\n[rules]: /r\n", each_word(lambda word: word + "x"))
    assert text.startswith("Seex [rulesx][rules].")


def test_tags_may_move_with_their_words():
    text = translated(
        "a.html", "<p>A <b>red</b> <i>car</i>", lambda _: "Une <2>auto</2> <0>rouge</0>"
    )
    assert text == "<p>Une <i>auto</i> <b>rouge</b>"


@pytest.mark.parametrize(
    "answer", ["<0>a <2>b</0> c</2>", "<0>a</0> b", "<0></0> <2>b</2>", "<0><2>a</2></0>", ""]
)
def test_tags_that_are_lost_empty_or_crossed_are_never_written(answer):
    output, _ = run("a.html", text := "<p>A <b>red</b> <i>car</i>", lambda _: answer)
    assert output.text == text
    assert [finding.kind for finding in output.findings] == ["untranslated"]


def test_no_break_spaces_are_kept():
    text = translated("a.html", "<td>&nbsp;</td><td>&nbsp;Caf&eacute; </td>")
    assert text == "<td>&nbsp;</td><td>\xa0CAFÉ </td>"


def test_the_page_names_its_new_language():
    page = translated("a.html", '<html lang="en-GB"><p>Hi', language="de_AT")
    assert page == '<html lang="de-AT"><p>HI'


@given(BLOCKS)
def test_the_identity_gives_markdown_back(text):
    assert given_back("a.md", text) == text


@given(BLOCKS, SYNTAX, st.booleans())
def test_no_translation_changes_the_tree_of_markdown(text, syntax, is_before):
    change = each_word(lambda word: syntax + word if is_before else word + syntax)
    assert tree(run("a.md", text, change)[0].text) == tree(text)


@given(ELEMENTS)
def test_the_identity_gives_html_back(text):
    assert given_back("a.html", text) == text


@given(ELEMENTS, SYNTAX)
def test_no_translation_changes_the_tags_of_html(text, syntax):
    written = translated("a.html", text, each_word(lambda word: syntax + word))
    assert tags(written) == tags(text)
    assert "dog" not in text or escape(syntax, False).strip()[:1] in written.replace("&quot;", '"')
