"""What each figure of a sentence is, by the words around it: an amount, a time, an ordinal."""

import re
from collections.abc import Sequence

from twinserve_models.translation.protection.figures import is_label
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.placeholders import Hidden
from twinserve_models.translation.protection.times import find_times
from twinserve_models.translation.rules.dates import part_of_date
from twinserve_models.translation.rules.endings import find_endings
from twinserve_models.translation.rules.scales import scale_of
from twinserve_models.translation.sentences.spelling import Kind

_DOTTED_PRODUCT = re.compile(r"\b[A-Z]\w+\.[a-z]+")  # Node.js


def hide_figures(
    text: str, chunks: Sequence[re.Match[str]], language: str, lexicon: Lexicon
) -> dict[int, Hidden]:
    """By the number of each chunk that is a figure."""
    numbers = [number for number, chunk in enumerate(chunks) if chunk["figure"]]
    if not numbers:
        return {}
    product_ends = {product.end() for product in _DOTTED_PRODUCT.finditer(text)}
    times, endings = find_times(text), find_endings(text, language)
    has_one_quote = chunks[0].string.count('"') == 1
    words = ["", "", *(chunk[0] for chunk in chunks), "", ""]

    def hidden(number: int) -> Hidden:
        start, figure = chunks[number].start(), chunks[number][0]
        earlier, later = words[number : number + 2], words[number + 3 : number + 5]
        before, after = earlier[0] if earlier[1] == "." else earlier[1], later[0]
        figure, unit = endings.get(start, (figure, None))
        month, scale = None, scale_of(figure, after, language)
        if start in times:
            unit = "hour" if figure.isdecimal() else times[start]
        elif figure.endswith("%"):
            unit = "percent"
        elif not scale and (date := part_of_date(figure, earlier, later, language)):
            unit, month = date
        elif has_one_quote and text.startswith('"', start + len(figure)):  # inches
            figure += '"'
        follows_name = start - 1 in product_ends or (
            before.isalpha()
            and not before.islower()
            and not lexicon.capitalises_nouns(language)
            and (number > 1 or lexicon.is_name(before))
        )
        is_amount = not is_label(figure, before, after, follows_name)
        end = start + len(figure)
        return Hidden(
            start, end, figure, Kind.NUMBER, is_amount, unit=unit, month=month, scale=scale
        )

    return {number: hidden(number) for number in numbers}
