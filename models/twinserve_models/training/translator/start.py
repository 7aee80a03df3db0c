"""The model that a run starts from: a new one, or a checkpoint grown to fit the corpora."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from twinserve_models.data.corpus import Corpus, Row, languages_of
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.training.translator.foreignness import measure_foreignness
from twinserve_models.training.translator.growth import check_growth, take_weights
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.pieces import extend_vocabulary, learn_vocabulary
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.shortlists import count_pieces
from twinserve_models.training.translator.tagging import skills_taught
from twinserve_models.training.translator.warm_start import guess_new_pieces, warm_start
from twinserve_models.training.translator.word_counts import merge_lexicons, read_lexicon

_VOCABULARY_ROWS = 150_000
_PIECES_PER_NEW_LANGUAGE = 2000


def new_model(corpora: Sequence[Corpus], recipe: Recipe) -> Kermit:
    languages = languages_of(corpora)
    vocabulary = learn_vocabulary(_sentences(_sample(corpora), languages), recipe.pieces)
    torch.manual_seed(recipe.seed)
    tags = skills_taught(corpora, recipe)
    network = Network(recipe.network, len(vocabulary), len(languages), bool(tags))
    if recipe.warm_start:
        warm_start(network.piece.weight, vocabulary, recipe.warm_start)
    model = Kermit(network, vocabulary, languages, read_lexicon(corpora), tags=tags)
    return replace(model, foreignness=measure_foreignness(model))


def grown_model(old: Kermit, corpora: Sequence[Corpus], recipe: Recipe) -> Kermit:
    """`old`, with the corpora's words, and with embeddings and pieces for their new languages.

    A recipe that asks to `grow` also gives it its own network and number of pieces.
    """
    shape = recipe.network if recipe.grow else old.network.shape
    check_growth(old.network.shape, shape)
    lexicon = merge_lexicons(old.lexicon, read_lexicon(corpora))
    added = [language for language in languages_of(corpora) if language not in old.languages]
    languages, vocabulary = old.languages + added, old.vocabulary
    is_relearnt = recipe.grow and recipe.pieces > len(vocabulary)
    sample = _sample(corpora) if is_relearnt or added else []
    if is_relearnt:
        vocabulary = learn_vocabulary(_sentences(sample, languages), recipe.pieces)
    elif added:
        pieces = _PIECES_PER_NEW_LANGUAGE * len(added)
        vocabulary = extend_vocabulary(vocabulary, _sentences(sample, added), pieces)
    torch.manual_seed(recipe.seed)
    tags = dict(old.tags)
    for skill, own in skills_taught(corpora, recipe).items():
        tags[skill] = list(dict.fromkeys([*tags.get(skill, ()), *own]))
    network = Network(shape, len(vocabulary), len(languages), bool(tags))
    take_weights(network, vocabulary, old)
    model = replace(
        old, network=network, vocabulary=vocabulary, languages=languages, lexicon=lexicon, tags=tags
    )
    model.foreignness = measure_foreignness(model)
    copies = shape.width // old.network.shape.width
    model.rating_weights = [weight / copies for weight in old.rating_weights] * copies
    if is_relearnt:
        model.confidence_weights = {}  # they were fitted to the old pieces' probabilities
    if is_relearnt and recipe.warm_start:
        guess_new_pieces(model, old.vocabulary, count_pieces(model, sample), recipe.warm_start)
    return model


def _sample(corpora: Sequence[Corpus]) -> list[Row]:
    return Mix(corpora, balance=0).sample(_VOCABULARY_ROWS)


def _sentences(rows: Sequence[Row], languages: Sequence[str]) -> list[str]:
    return [row[language][0] for row in rows for language in languages if language in row]
