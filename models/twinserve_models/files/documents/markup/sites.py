"""The generator that builds a page, as far as the anchors of its headings depend on it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from twinserve_models.files.documents.document import Document, Page

HTML_PIN = '<a id="{}"></a>'

_FRAGMENT = re.compile(r"#([\w%-]+)(?=[)\"'>]|[ \t]+[\"']|[ \t]*$)", re.MULTILINE)
_CUSTOM_SLUGS = re.compile(r"\btoc:\n(?:[ \t]+\w+:.*\n)*?[ \t]+slugify:")


@dataclass(frozen=True)
class Site:
    """By default a page is taken for one that GitHub shows."""

    generator: Literal["", "mkdocs", "docusaurus", "hugo", "jekyll"] = ""
    pin: str = HTML_PIN  # how a heading is given an anchor
    first_pinned_level: int = 7  # above it, only the headings that links lead to are
    has_ascii_slugs: bool = False
    linked: Collection[str] = ()  # the anchors that other pages link to

    def numbered(self, anchor: str, number: int) -> str:
        """For a heading whose anchor is taken."""
        return f"{anchor}{'_' if self.generator == 'mkdocs' else '-'}{number}"

    def attribute(self, anchor: str) -> str:
        """To an extension of MkDocs, `#12` is a link to an issue."""
        is_figure = self.generator == "mkdocs" and anchor[0].isdigit()
        return f'id="{anchor}"' if is_figure else f"#{anchor}"

    def slug(self, words: str) -> str:
        if not self.has_ascii_slugs:
            return re.sub(r"[^\w -]", self._mark, words.strip().lower()).replace(" ", "-")
        plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
        return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower())

    def _mark(self, sign: re.Match[str]) -> str:
        """GitHub's way keeps combining marks, such as the one that ends many an emoji."""
        is_kept = self.generator not in ("hugo", "mkdocs")
        return sign[0] * (is_kept and unicodedata.category(sign[0]).startswith("M"))


class SitePage(Page):
    site = Site()

    def join(self, site: Site) -> None:
        self.site = site


def place_in_site(document: Document, path: Path, linked: Collection[str] = ()) -> None:
    """Tells a page that was read from `path` what builds it."""
    if isinstance(document, SitePage):
        document.join(replace(_site_around(path), linked=linked))


def anchors_linked_in(texts: Iterable[str]) -> set[str]:
    return {unquote(anchor) for text in texts for anchor in _FRAGMENT.findall(text)}


def _site_around(path: Path) -> Site:
    """By the nearest settings. Those beside docs/ do not build the README."""
    inner = ""
    for folder in path.absolute().parents:
        for name in ("mkdocs.yml", "mkdocs.yaml") if inner else ():
            if (folder / name).is_file():
                return _mkdocs((folder / name).read_text(errors="replace"))
        beside = folder / "website" if inner == "docs" else folder
        endings = ("js", "ts", "mjs", "cjs")
        if inner and any(_has(f, "docusaurus.config", endings) for f in (folder, beside)):
            # The backslash is for MDX. Docusaurus gives a page's title no anchor.
            return Site("docusaurus", " \\{{{}}}", first_pinned_level=2)
        settings = ("toml", "yaml", "yml", "json")
        if inner.startswith("content") and (
            _has(folder, "hugo", settings)
            or _has(folder, "config", ["toml"])
            or (folder / "config" / "_default").is_dir()
        ):
            return Site("hugo", " {{{}}}", first_pinned_level=1)
        if _has(folder, "_config", settings):
            return Site("jekyll", first_pinned_level=1)
        if (folder / ".git").exists():
            break
        inner = folder.name
    return Site()


def _mkdocs(settings: str) -> Site:
    has_attributes = re.search(r"(?m)^[ \t-]*(?:\w+\.)*(?:attr_list|extra(?!:))\b", settings)
    pin = " {{ {} }}" if has_attributes else HTML_PIN  # `{#` would open a comment of Jinja's
    return Site("mkdocs", pin, 1, has_ascii_slugs=not _CUSTOM_SLUGS.search(settings))


def _has(folder: Path, stem: str, suffixes: Iterable[str]) -> bool:
    return any((folder / f"{stem}.{suffix}").is_file() for suffix in suffixes)
