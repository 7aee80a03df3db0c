"""Small Word files, written as XML."""

import re

from lxml import etree

from files.documents.office.archives import packed, unpacked

SCHEMAS = "http://schemas.openxmlformats.org"
W, R = f"{SCHEMAS}/wordprocessingml/2006/main", f"{SCHEMAS}/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
PREFIXES = f'xmlns:w="{W}" xmlns:r="{R}" xmlns:v="urn:schemas-microsoft-com:vml"'
STYLE = '<w:style w:type="paragraph" w:styleId="{0}"><w:name w:val="{0}"/></w:style>'
NUMBERING = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
    '<w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
    '<w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num>'
)
ITEM = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="7"/></w:numPr>'
SEPARATORS = "".join(
    f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
    for number, kind in enumerate(["separator", "continuationSeparator"], -1)
)


def r(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, layout=""):
    content = "".join(run if run.startswith("<") else r(run) for run in runs)
    return f"<w:p><w:pPr>{layout}</w:pPr>{content}</w:p>"


def field(instruction, result):
    sign = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return sign("begin") + code + sign("separate") + r(result) + sign("end")


def link(address, text):
    return f'<w:hyperlink r:id="[{address}]">{r(text)}</w:hyperlink>'


def picture(content):
    return f'<w:r><w:pict><v:shape><v:imagedata r:id="[{content}]"/></v:shape></w:pict></w:r>'


def box(text):
    inner = f"<v:textbox><w:txbxContent>{p(text)}</w:txbxContent></v:textbox>"
    return f'<w:r><w:pict><v:shape style="position:absolute">{inner}</v:shape></w:pict></w:r>'


def note(text):
    return f'<w:r><w:footnoteReference w:id="({text})"/></w:r>'


def table(*rows):
    cells = ("".join(f"<w:tc>{p(text)}</w:tc>" for text in row) for row in rows)
    grid = '<w:gridCol w:w="3000"/>' * len(rows[0])
    body = "".join(f"<w:tr>{each}</w:tr>" for each in cells)
    return f"<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl>"


def docx(*blocks, header=None):
    """Notes and relationships are numbered in order, as Word does whenever it saves."""
    related, notes, parts, stories = [], [], {}, {}

    def relate(kind, target, mode=""):
        related.append(f'Id="rId{len(related)}" Type="{R}/{kind}" Target="{target}" {mode}')
        return f"rId{len(related) - 1}"

    def refer(found):
        if "://" in found[1]:
            return relate("hyperlink", found[1], 'TargetMode="External"')
        parts[f"word/media/{len(parts)}.png"] = found[1]
        return relate("image", f"media/{len(parts) - 1}.png")

    def number(found):
        sign = "<w:r><w:footnoteRef/></w:r>"
        notes.append(f'<w:footnote w:id="{len(notes) + 1}">{p(sign, found[1])}</w:footnote>')
        return str(len(notes))

    body = "".join(each if each.startswith("<") else p(each) for each in blocks)
    body = re.sub(r'(?<=w:id=")\((.*?)\)', number, re.sub(r'(?<=r:id=")\[(.*?)\]', refer, body))
    styles = dict.fromkeys(["Normal", *re.findall(r'pStyle w:val="(\w+)', body)])
    stories["styles"] = "styles", "".join(map(STYLE.format, styles))
    stories |= {"numbering": ("numbering", NUMBERING)} if ITEM in body else {}
    stories |= {"footnotes": ("footnotes", SEPARATORS + "".join(notes))} if notes else {}
    stories |= {"header": ("hdr", p(header))} if header else {}
    keys = {kind: relate(kind, f"{kind}.xml") for kind in stories}
    section = f'<w:headerReference w:type="default" r:id="{keys["header"]}"/>' if header else ""
    stories["document"] = "document", f"<w:body>{body}<w:sectPr>{section}</w:sectPr></w:body>"
    types = '<Default Extension="png" ContentType="image/png"/><Default Extension="rels" '
    types += 'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for kind, (root, content) in stories.items():
        parts[f"word/{kind}.xml"] = f"<w:{root} {PREFIXES}>{content}</w:{root}>"
        name = kind.replace("document", "document.main")
        types += f'<Override PartName="/word/{kind}.xml" ContentType="{TYPE}.{name}+xml"/>'
    main = [f'Id="rId1" Type="{R}/officeDocument" Target="word/document.xml"']
    for name, all_ in {"_rels/.rels": main, "word/_rels/document.xml.rels": related}.items():
        inner = "".join(f"<Relationship {each}/>" for each in all_)
        space = f"{SCHEMAS}/package/2006/relationships"
        parts[name] = f'<Relationships xmlns="{space}">{inner}</Relationships>'
    space = f"{SCHEMAS}/package/2006/content-types"
    return packed({"[Content_Types].xml": f'<Types xmlns="{space}">{types}</Types>', **parts})


def read(content):
    """Each paragraph's words, with what its links, pictures and notes lead to."""
    parts = unpacked(content)
    targets = etree.fromstring(parts["word/_rels/document.xml.rels"])
    targets = {each.get("Id"): each.get("Target") for each in targets}
    notes = etree.fromstring(parts.get("word/footnotes.xml", "<none/>"))
    notes = {each.get(f"{{{W}}}id"): "".join(each.itertext()) for each in notes}

    def words(element):
        if target := targets.get(element.get(f"{{{R}}}id")):
            return f"[{parts.get(f'word/{target}', target.encode()).decode()}]"
        if element.tag.endswith("footnoteReference"):
            return f"({notes[element.get(f'{{{W}}}id')].strip()})"
        return element.text if element.tag == f"{{{W}}}t" else ""

    paragraphs = etree.fromstring(parts["word/document.xml"]).iter(f"{{{W}}}p")
    return list(filter(None, ("".join(map(words, each.iter())) for each in paragraphs)))
