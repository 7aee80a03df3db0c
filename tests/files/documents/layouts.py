"""For each format: a file made of items, and its texts as another reader finds them."""

import json
import re
from dataclasses import dataclass
from itertools import groupby
from xml.etree import ElementTree

import polib
import pysubs2
import yaml
from markdown_it import MarkdownIt


@dataclass
class Item:
    key: str
    text: str
    section: int  # neighbours with the same one share a group, a list or a table
    second: int


@dataclass
class Layout:
    name: str
    write: object
    read: object  # gives the texts by key, or in order
    comment: object = None  # puts a comment into the line that has a translation
    is_bilingual: bool = False


def sections(items):
    return [(section, list(own)) for section, own in groupby(items, lambda item: item.section)]


def nested(items):
    tree = {}
    for item in items:
        (tree.setdefault(f"s{item.section}", {}) if item.section else tree)[item.key] = item.text
    return tree


def flat(tree):
    found = {}
    for key, value in tree.items():
        found |= flat(value) if isinstance(value, dict) else {key: value}
    return found


def cards(items):
    return {"steps": [{"title": item.text, "icon": item.section} for item in items]}


def titles(tree):
    return [card["title"] for card in tree["steps"]]


def po(items):
    return "".join(f'#: app.py:{n}\nmsgid "{i.text}"\nmsgstr ""\n\n' for n, i in enumerate(items))


def read_po(text):
    return {entry.msgid: entry.msgstr for entry in polib.pofile(text) if not entry.obsolete}


def old_xliff(items):
    def units(own):
        unit = '<trans-unit id="{0.key}">\n<source>{0.text}</source>\n</trans-unit>\n'
        return "".join(map(unit.format, own))

    ordered = sorted(items, key=lambda item: item.section)
    body = "".join(
        f'<group id="s{n}">\n{units(own)}</group>\n' if n else units(own)
        for n, own in sections(ordered)
    )
    return f'<xliff version="1.2"><file source-language="en"><body>\n{body}</body></file></xliff>'


def new_xliff(items):
    segment = "<segment>\n<source>{0.text}</source>\n</segment>\n"
    body = f'<unit id="u">\n{"".join(map(segment.format, items))}</unit>'
    return f'<xliff version="2.0" srcLang="en"><file id="f">\n{body}\n</file></xliff>'


def android(items):
    string = '    <string name="{0.key}">{0.text}</string>\n'
    return f"<resources>\n{''.join(map(string.format, items))}</resources>\n"


def android_array(items):
    body = "".join(f"    <item>{item.text}</item>\n" for item in items)
    return f'<resources>\n  <string-array name="a">\n{body}  </string-array>\n</resources>\n'


def keyed_xliff(items):
    unit = '<trans-unit id="{0.key}">\n<source>app.{0.key}</source>\n<target>{0.text}</target>\n'
    body = "".join(f"{unit.format(item)}</trans-unit>\n" for item in items)
    head = '<xliff version="1.2"><file source-language="en" target-language="en">'
    return f"{head}<body>\n{body}</body></file></xliff>"


def read_old_xliff(text):
    return {unit.get("id"): unit.findtext("target") for unit in elements(text, "trans-unit")}


def resx(items):
    data = '  <data name="{0.key}" xml:space="preserve">\n    <value>{0.text}</value>\n  </data>\n'
    head = '  <resheader name="version">\n    <value>2.0</value>\n  </resheader>\n'
    return f"<root>\n{head}{''.join(map(data.format, items))}</root>"


def lines(spelling):
    return lambda items: "".join(map(spelling.format, items))


def elements(text, name):
    return ElementTree.fromstring(text).iter(name)


def markdown(items):
    blocks = []
    for section, own in sections(items):
        if section == 1:
            blocks.append("\n".join(f"{n}. {item.text}" for n, item in enumerate(own, 1)))
        elif section == 2:
            blocks.append("| 1 | 2 |\n| - | - |\n" + "\n".join(f"| 7 | {i.text} |" for i in own))
        else:
            blocks += [f"{item.text}\n\n```\nx = {item.second % 2}\n```" for item in own]
    return "\n\n".join(blocks) + "\n"


def read_markdown(text):
    tokens = MarkdownIt().enable("table").parse(text)
    found = (re.sub(" *<!--.*-->", "", t.content) for t in tokens if t.type == "inline")
    return [each for each in found if not each.isdigit()]


def site(items):
    """In generators' containers, and as headings that links lead to."""
    frames = [
        "!!! note\n\n    {}",
        ":::tip {}\n:::",
        "## {}",
        '=== "{}"\n\n    ```\n    x\n    ```',
    ]
    blocks = [frames[item.section + item.second % 2].format(item.text) for item in items]
    links = " ".join(
        f"[{n}](#{i.text[:-1].lower().replace(' ', '-')})" for n, i in enumerate(items)
    )
    return f"---\nid: 1\n---\n\n<!-- {links} -->\n\n" + "\n\n".join(blocks) + "\n"


def read_site(text):
    return re.findall(r'(?m)^(?:!!! note\n\n    |:::tip |## |=== ")([^"<\n]+)', text)


def mdx(items):
    frames = ["{}", '<Tab label="1">\n      {}\n</Tab>', "<Card size={{{{a: 1}}}} />\n\n{}"]
    blocks = [frames[item.section].format(item.text) for item in items]
    return "import {Tab} from './tab';\n\n" + "\n\n".join(blocks) + "\n"


def read_mdx(text):
    return re.findall(r"(?m)^ *([A-Z].*)", text)


def html(items):
    blocks = [
        f"<ul>\n{''.join(f'<li>{item.text}</li>{chr(10)}' for item in own)}</ul>\n"
        if section
        else "".join(f"<p>{item.text}</p>\n" for item in own)
        for section, own in sections(items)
    ]
    return f'<html lang="en">\n<body>\n{"".join(blocks)}</body>\n</html>\n'


def read_html(text):
    root = ElementTree.fromstring(text)
    assert {each.tag for each in root.iterfind("body/*")} <= {"p", "ul"}
    assert {each.tag for each in root.iterfind("body/ul/*")} <= {"li"}
    return [each.text for each in root.iter() if each.tag in ("p", "li")]


def subtitles(items, mark=","):
    cue = "{0}\n{1}:00{mark}000 --> {1}:03{mark}000\n{2}\n"
    times = (f"{item.second // 60:02}:{item.second % 60:02}" for item in items)
    cues = zip(times, items, strict=True)
    return "\n".join(cue.format(n, t, i.text, mark=mark) for n, (t, i) in enumerate(cues, 1))


def read_subtitles(text):
    numbers = re.findall(r"(?m)^\d+$", text)
    assert numbers == [str(n + 1) for n in range(len(numbers))]
    return [event.text for event in pysubs2.SSAFile.from_string(text)]


def behind(spelling):
    return lambda line, comment: f"{line} {spelling.format(comment)}"


def above(spelling):
    return lambda line, comment: f"{spelling.format(comment)}\n{line}"


def block_yaml(tree):
    return yaml.dump({"en": tree}, sort_keys=False, width=200)


LAYOUTS = {
    "json": Layout(
        "a.json", lambda i: json.dumps(nested(i), indent=2), lambda t: flat(json.loads(t))
    ),
    "json list": Layout("a.json", lambda i: json.dumps(cards(i)), lambda t: titles(json.loads(t))),
    "arb": Layout(
        "a.arb",
        lambda items: json.dumps(
            {k: v for i in items for k, v in [(i.key, i.text), (f"@{i.key}", {})]}, indent=1
        ),
        lambda text: flat(json.loads(text)),
    ),
    "yaml": Layout(
        "a.yml",
        lambda i: block_yaml(nested(i)),
        lambda t: flat(yaml.safe_load(t)["de"]),
        behind("# {}"),
    ),
    "yaml list": Layout(
        "a.yml",
        lambda i: block_yaml(cards(i)),
        lambda t: titles(yaml.safe_load(t)["de"]),
        above("# {}"),
    ),
    "po": Layout("a.po", po, read_po, None, True),
    "xliff 1.2": Layout(
        "a.xlf",
        old_xliff,
        read_old_xliff,
        behind("<note>{}</note>"),
        True,
    ),
    "xliff with keys": Layout(
        "a.xlf", keyed_xliff, read_old_xliff, behind("<note>{}</note>"), True
    ),
    "xliff 2": Layout(
        "a.xlf",
        new_xliff,
        lambda t: [e.text for e in elements(t, "target")],
        behind("<!-- {} -->"),
        True,
    ),
    "android": Layout(
        "a.xml",
        android,
        lambda t: {e.get("name"): e.text for e in elements(t, "string")},
        above("<!-- {} -->"),
    ),
    "android array": Layout(
        "a.xml",
        android_array,
        lambda t: [e.text for e in elements(t, "item")],
        behind("<!-- {} -->"),
    ),
    "strings": Layout(
        "a.strings",
        lines('/* At {0.second} */\n"{0.key}" = "{0.text}";\n\n'),
        lambda text: dict(re.findall(r'(?m)^"(\w+)" = "(.*)";', text)),
        behind("// {}"),
    ),
    "properties": Layout(
        "a.properties",
        lines("{0.key} = {0.text}\n"),
        lambda text: dict(re.findall(r"(?m)^(\w+) = (.*)", text)),
        above("# {}"),
    ),
    "resx": Layout(
        "a.resx",
        resx,
        lambda text: {data.get("name"): data.findtext("value") for data in elements(text, "data")},
        behind("<comment>{}</comment>"),
    ),
    "markdown": Layout(
        "a.md",
        markdown,
        read_markdown,
        lambda line, c: f"<!-- {c} -->\n\n{line}" if line[0].isalpha() else None,
    ),
    "mkdocs": Layout("a.md", site, read_site),
    "mdx": Layout("a.mdx", mdx, read_mdx),
    "html": Layout("a.html", html, read_html, above("<!-- {} -->")),
    "srt": Layout("a.srt", subtitles, read_subtitles),
    "vtt": Layout("a.vtt", lambda items: f"WEBVTT\n\n{subtitles(items, '.')}", read_subtitles),
    "text": Layout("a.txt", lambda items: "".join(f"{i.text}\n" for i in items), str.splitlines),
}
