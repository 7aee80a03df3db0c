"""What a file's translation is called, on each platform that finds it by its name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from glob import escape, glob
from itertools import product
from pathlib import Path

from twinserve_models.files.locales import base_language, known_locale
from twinserve_models.files.text import format_of

LANGUAGE = "{lang}"

_TAG = r"[a-z]{2,3}(?:[-_][A-Za-z0-9]{2,4}){0,2}"
_ANDROID_TAG = r"[a-z]{2,3}(?:-r[A-Z]{2})?|b(?:\+\w{2,4}){1,3}"
# The stretch of a path that names a file's `own` language, if it has one, and a translation's.
_PLATFORMS = {
    rf"(?<![^/])(?:Base|(?P<own>{_TAG}))\.lproj/(?=[^/]+\.strings$)": "{lang}.lproj/",
    rf"(?<![^/])values(?:-(?P<own>{_ANDROID_TAG}))?/(?=[^/]+\.xml$)": "values-{lang}/",
    rf"(?<![^/])(?P<own>{_TAG})/(?=[^/]+\.resw$)": "{lang}/",
    r"(?:_(?P<own>[a-z]{2,3}(?:_[A-Z]\w{1,3}){0,2}))?\.properties$": "_{lang}.properties",
    rf"(?:\.(?P<own>{_TAG}))?\.resx$": ".{lang}.resx",
}
# Most other .properties are settings, and most of Android's other values are sizes and colours.
_MESSAGES = re.compile("(?i)messages|strings|plurals|bundle|labels|i18n|l10n")


def usual_pattern(source: Path) -> Path:
    """Where its translations go if no one says, with {lang} for their language."""
    return platform_pattern(source) or source.with_name(_beside(source.name, LANGUAGE))


def platform_pattern(source: Path) -> Path | None:
    """The place where Android, Apple, Java or .NET look for its translations."""
    if format_of(source) == ".xcstrings":
        return source
    if (found := _named(source)) is None:
        return None
    match, template = found
    return Path(match.string[: match.start()] + template + match.string[match.end() :])


def app_sources(files: Iterable[Path], language: str) -> dict[Path, Path]:
    """Of an app's files, those with its messages in `language`, each with its pattern."""
    sources, versions = {}, defaultdict[Path, dict[str, Path]](dict)
    for path in files:
        if pattern := platform_pattern(path):
            found = _named(path)
            versions[pattern][_as_tag(found[0]["own"] or "") if found else ""] = path
    for pattern, own in versions.items():
        regional = (path for tag, path in own.items() if base_language(tag) == language)
        source = own.get("") or own.get(language) or next(regional, None)
        is_sure = source and (len(own) > 1 or source.suffix not in (".xml", ".properties"))
        if source and (is_sure or _MESSAGES.search(source.name)):
            sources[source] = pattern
    return sources


def translated_name(name: str, language: str) -> str:
    """`app.de.po` for `app.pot`, and `messages_de.properties` for `messages.properties`."""
    return path_in(str(usual_pattern(Path("/", name))), language).name


def path_in(pattern: str, language: str) -> Path:
    """With the language spelt as that place needs it: `values-de-rCH`, `messages_de_CH`."""
    first, *others = subtags = re.split("[-_]", language)
    if _is_android(pattern) and not re.search("-r[A-Z]{2}$", language):
        general = "+".join(["b", *subtags])
        is_short = [len(each) for each in others] in ([], [2])
        is_general = not is_short or Path(pattern.replace(LANGUAGE, general)).exists()
        language = general if is_general else "-r".join([first, *map(str.upper, others)])
    elif pattern.endswith(f"_{LANGUAGE}.properties"):
        language = "_".join(subtags)
    elif pattern.endswith((".strings", ".resx", ".resw")):
        language = "-".join(subtags)
    return Path(pattern.replace(LANGUAGE, language))


def languages_in(pattern: str) -> list[str]:
    """Those for which a file or a folder of this name exists."""
    pieces = str(Path(pattern)).split(LANGUAGE)
    names = glob("*".join(map(escape, pieces))) if len(pieces) > 1 else []  # noqa: PTH207
    tag = f"({_ANDROID_TAG if _is_android(pattern) else _TAG})"
    matches = (re.fullmatch(tag.join(map(re.escape, pieces)), name) for name in names)
    return sorted({_as_tag(match[1]) for match in matches if match and _is_language(match[1])})


def falls_back(pattern: str, language: str, source: str) -> bool:
    """Android, Java and .NET look in `de` for what `de-CH` lacks, and in the source for `en-GB`."""
    if not (_is_android(pattern) or pattern.endswith((".properties", ".resx"))):
        return False
    wider, *region = re.split("[-_]", language)
    has_wider = len(region) == 1 and len(region[0]) < 4 and path_in(pattern, wider).exists()
    return has_wider or wider == base_language(source)


def _named(path: Path) -> tuple[re.Match[str], str] | None:
    """A bare `strings.xml` shows its platform by the folder that it is in."""
    spellings = [path, Path("..", Path.cwd().name, path)] if path.parent == Path() else [path]
    for spelt, (place, template) in product(spellings, _PLATFORMS.items()):
        start = 0
        while match := re.compile(place).search(spelt.as_posix(), start):
            if not match["own"] or _is_language(match["own"]):
                return match, template
            start = match.start() + 1  # the `log` of `error_log.properties` is no language
    return None


def _beside(name: str, language: str) -> str:
    suffix = format_of(Path(name))
    return f"{name[: name.lower().rfind(suffix)]}.{language}{suffix.replace('.pot', '.po')}"


def _is_android(pattern: str) -> bool:
    return f"values-{LANGUAGE}" in Path(pattern).parts


def _is_language(spelt: str) -> bool:
    return bool(known_locale(base_language(_as_tag(spelt))))


def _as_tag(spelt: str) -> str:
    return re.sub(r"-r(?=[A-Z]{2}$)|\+", "-", spelt.removeprefix("b+"))
