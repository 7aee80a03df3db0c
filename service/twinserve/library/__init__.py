"""The models in the caller's own process, with the fields and results of the REST API."""

from twinserve.library.documents import TranslatingFiles
from twinserve.library.generation import GenerateOptions, Generating, ScoreOptions
from twinserve.library.translation import TranslateOptions

__all__ = ["GenerateOptions", "ScoreOptions", "TranslateOptions", "Twinserve"]


class Twinserve(Generating, TranslatingFiles):
    """Generates, translates and scores with no server. Each model loads when it is first used.

    The arguments are the flags of `twinserve serve`. A method for one text raises InputError for
    a bad one. A `_many` method batches its texts and yields their results in order, with the error
    in the place of a text that failed. An item of it may be a pair of a text and its own options.
    Use an instance from one thread at a time.
    """
