"""From a backbone alone to its head for `about`."""

from pathlib import Path

import torch

from twinserve_models.data.features import Report
from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.encoder import SentenceEncoder
from twinserve_models.steering.heads.network import AboutHead
from twinserve_models.training.about.pool import write_pool
from twinserve_models.training.about.targets import embed_words, token_meanings
from twinserve_models.training.about.trainer import AboutRecipe, Lessons, agreement, train_about

_MOST_HELD_OUT = 128


def fit_about(
    backbone: Backbone,
    encoder: SentenceEncoder,
    texts: int,
    recipe: AboutRecipe,
    work: Path,
    report: Report,
) -> tuple[AboutHead, tuple[float, float]]:
    """The head, and its `agreement` on held-out texts. `work` keeps progress, for resuming."""
    vocabulary = backbone.vocabulary
    words, inputs = encoder.words_of(vocabulary, backbone.vocabulary_size)
    if not words:
        raise LoadError(f"{backbone.name} and {encoder.name} have no whole word in common.")
    pool = write_pool(backbone, words, texts, recipe.seed, work / "texts", report)
    meanings = token_meanings(encoder, vocabulary, pool, report)
    word_meanings = embed_words(encoder, vocabulary, words, report)
    held = min(texts // 10, _MOST_HELD_OUT)
    lessons = Lessons(pool[held:], meanings[held:], torch.tensor(words), inputs, word_meanings)
    head = train_about(lessons, encoder.name, backbone.embeddings, recipe, work, report)
    return head, agreement(head, pool[:held], meanings[:held], backbone.embeddings, recipe)
