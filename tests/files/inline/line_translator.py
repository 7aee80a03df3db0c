"""Translating messages with a plain function in the translator's place."""

import re

from twinserve_models.files.inline.slots import SLOT
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.message import translate_message


def target(translate=str.upper, language="de", asked=None):
    """`translate` sees each slot as ¤, and its own ¤ are filled in the same order."""

    def translate_line(line):
        slots, text = iter(SLOT.findall(line.text)), SLOT.sub("¤", line.text)
        if asked is not None:
            asked.append(text)
        return line.read(re.sub("¤", lambda _: next(slots), translate(text)), language)

    return Target(language, "en", translate_line)


def written(message, translate=str.upper, language="de", **options):
    return translate_message(message, target(translate, language), **options)


def seen(message, language="de", **options):
    asked = []
    translate_message(message, target(str, language, asked), **options)
    return asked
