"""A heading's anchor is made of its words, so a translated one is pinned to its source's."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from twinserve_models.files.documents.markup.sites import HTML_PIN, Site
from twinserve_models.files.documents.nodes import Block, Entry, Written

# What may follow its words: an anchor, then a list of attributes or Docusaurus's comment.
PIN = re.compile(
    r"""(?:<a\ id="[^"<>]+"></a>)?
    (?:[ ]?\\?\{(?::[ ]*|[ ]*(?=[\#.]|[\w-]+=)|[ ](?=[a-z]+-)|/\*[ ]*(?=\#))
    (?P<attributes>[^{}\n]*)\})?\Z""",
    re.VERBOSE,
)
_ID = re.compile(r"""(?<!\S)(?:#|id=["']?)([^\s"'*\\]+)""")


@dataclass(eq=False, slots=True, kw_only=True)
class Heading(Block):
    """Its trail starts with its `pin`, if it has one."""

    level: int = 1
    pin: str = ""
    anchor: str = ""
    site: Site = field(default_factory=Site)
    is_linked: bool = False
    slug: Callable[[str], str] = str  # of a value

    @property
    def own_anchor(self) -> str:
        named = _ID.search(_attributes(self.pin)) or _ID.search(self.pin)
        return named[1] if named else ""

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        if not isinstance(source, Heading):
            return Block.rewritten(self, source, new, framed)
        value = new.value if new else self.value
        shown = self if source.frame == framed else source
        text = Entry.rewritten(shown, source, Written(value), framed)
        site, anchor = source.site, source.anchor
        if shown.own_anchor or not anchor:
            return text
        is_wanted = source.is_linked or (self is not source and self.own_anchor)
        is_written = new is not None or shown is source
        if not (is_wanted or (is_written and source.level >= site.first_pinned_level)):
            return text
        words, rest = text.removesuffix(shown.trail), shown.trail.removeprefix(shown.pin)
        if site.pin == HTML_PIN:
            pin = HTML_PIN.format(anchor) * (source.slug(value) != anchor) + shown.pin
        elif not is_written or source.level < site.first_pinned_level:
            return text  # people may link to the anchor that their heading has now
        elif shown.pin:
            pin = f"{shown.pin[:-1].rstrip()} {site.attribute(anchor)} }}"
        else:
            pin, rest = site.pin.format(site.attribute(anchor)), rest.lstrip(" #")
        return words + pin + rest


def give_anchors(
    headings: Sequence[Heading], site: Site, linked: Collection[str], is_source: bool
) -> None:
    """The anchor is part of the frame, so that a translation follows when it changes."""
    taken, repeats = {heading.own_anchor for heading in headings}, Counter[str]()
    for heading in headings:
        anchor = heading.own_anchor
        if is_source and not anchor and (slug := heading.slug(heading.value)):
            anchor = slug
            while anchor in taken:
                repeats[slug] += 1
                anchor = site.numbered(slug, repeats[slug])
            taken.add(anchor)
        heading.anchor, heading.site = anchor, site
        heading.is_linked = anchor in linked or anchor in site.linked
        others = _ID.sub("", _attributes(heading.pin)).strip(" */\\")
        heading.frame = [heading.lead, heading.trail.removeprefix(heading.pin), others, anchor]


def _attributes(pin: str) -> str:
    found = PIN.match(pin)
    return (found and found["attributes"]) or ""
