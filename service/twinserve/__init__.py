"""Steered text generation and parallel translation: a server, a command line and a library.

The names in `__all__` are the whole public Python API. The modules below this one may change.
"""

from twinserve.library import GenerateOptions, ScoreOptions, TranslateOptions, Twinserve
from twinserve_models.errors import InputError, LoadError, TwinserveError
from twinserve_models.files.documents.results import Finding, TranslatedFile
from twinserve_models.steering.requests import Choice, Generation, Score, ScoredToken, ScoredWord
from twinserve_models.translation.requests import Translation, TranslationResult, TranslationScore

__all__ = [
    "Choice",
    "Finding",
    "GenerateOptions",
    "Generation",
    "InputError",
    "LoadError",
    "Score",
    "ScoreOptions",
    "ScoredToken",
    "ScoredWord",
    "TranslateOptions",
    "TranslatedFile",
    "Translation",
    "TranslationResult",
    "TranslationScore",
    "Twinserve",
    "TwinserveError",
]
