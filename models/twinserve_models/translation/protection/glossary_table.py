"""Reading a glossary from a spreadsheet that has a column for each language."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.tables import Table, parse_table
from twinserve_models.files.text import read_bytes
from twinserve_models.translation.languages.names import language_name, resolve_language
from twinserve_models.translation.requests import LIMITS
from twinserve_models.translation.sentences.spelling import plain_spelling

MAX_GLOSSARY_BYTES = 8 * 2**20
MAX_GLOSSARY_ROWS = 50_000
MAX_GLOSSARY_CELLS = 2_000_000

GlossaryRows = Sequence[dict[str, str]]  # in each, one term by language


def read_glossary(path: Path, served: Sequence[str], encoding: str | None = None) -> GlossaryRows:
    return parse_glossary(read_bytes(path, MAX_GLOSSARY_BYTES), str(path), served, encoding)


def parse_glossary(
    content: bytes, name: str, served: Sequence[str], encoding: str | None = None
) -> GlossaryRows:
    """Other columns, such as notes, are left out, and so are empty cells."""
    table = parse_table(
        content,
        name,
        encoding=encoding,
        expected=column_names(served),
        max_cells=MAX_GLOSSARY_CELLS,
    )
    if len(table.rows) > MAX_GLOSSARY_ROWS:
        raise DataError(f"{name} has more than {MAX_GLOSSARY_ROWS:,} terms.")
    columns, rows = language_columns(table, served), []
    for row in table.rows:
        terms = {tag: " ".join(row.cells[column].split()) for tag, column in columns.items()}
        if max(map(len, terms.values())) > LIMITS.term_characters:
            problem = f"a term has more than {LIMITS.term_characters} characters"
            raise DataError(f"{name}, line {row.line}: {problem}.")
        rows.append({tag: term for tag, term in terms.items() if plain_spelling(term)})
    return [row for row in rows if len(row) > 1]


def column_names(served: Sequence[str]) -> list[str]:
    return [*served, *map(language_name, served)]


def language_columns(table: Table, served: Sequence[str]) -> dict[str, int]:
    """The columns that are named after a served language, of which there must be two."""
    columns: dict[str, int] = {}
    for index, name in enumerate(table.header.cells):
        # `de_confidence` and `en_notes` are no regions of a language.
        if len(name.strip().replace("-", "_").partition("_")[2]) <= 4:
            with suppress(InputError):
                if columns.setdefault(tag := resolve_language(name, served, ""), index) != index:
                    raise DataError(f"{table.source} has two columns in {tag}. Rename one.")
    if len(columns) < 2:
        found = ", ".join(repr(name[:30]) for name in table.header.cells[:8])
        raise DataError(
            f"{table.source} needs columns that are named after two or more of the languages "
            f"{', '.join(served)}. Its columns are {found}."
        )
    return columns
