"""The model that a run starts from: a new one, or a checkpoint grown to fit the corpora."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch

from twinserve_models.data.corpus import Corpus, languages_of
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kermit.network.vocabulary import Vocabulary
from twinserve_models.kermit.text.lexicon import Lexicon
from twinserve_models.training.translator.examples import mix_weights
from twinserve_models.training.translator.pieces import extend_vocabulary, learn_vocabulary
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.warm_start import warm_start

_VOCABULARY_ROWS = 120_000
_PIECES_PER_NEW_LANGUAGE = 2000


def new_model(corpora: Sequence[Corpus], recipe: Recipe) -> Kermit:
    languages = languages_of(corpora)
    vocabulary = learn_vocabulary(_sample_sentences(corpora, recipe, languages), recipe.pieces)
    torch.manual_seed(recipe.seed)
    network = Network(recipe.network, len(vocabulary), len(languages))
    if recipe.warm_start:
        warm_start(network.piece.weight, vocabulary, recipe.warm_start)
    return Kermit(network, vocabulary, languages, _count_words(corpora))


def grown_model(old: Kermit, corpora: Sequence[Corpus], recipe: Recipe) -> Kermit:
    """`old`, with the corpora's words, and with embeddings and pieces for their new languages."""
    lexicon = _count_words(corpora)
    for language, counts in old.lexicon.counts.items():
        # The larger count, not the sum: the corpora may be the ones that `old` was trained on.
        lexicon.counts[language] = counts | lexicon.counts.get(language, counts)
    added = [language for language in languages_of(corpora) if language not in old.languages]
    if not added:
        return replace(old, lexicon=lexicon)
    sentences = _sample_sentences(corpora, recipe, added)
    vocabulary = extend_vocabulary(old.vocabulary, sentences, _PIECES_PER_NEW_LANGUAGE * len(added))
    languages = old.languages + added
    torch.manual_seed(recipe.seed)
    network = _grown_network(old, vocabulary, len(languages))
    return replace(
        old, network=network, vocabulary=vocabulary, languages=languages, lexicon=lexicon
    )


@torch.no_grad()
def _grown_network(old: Kermit, vocabulary: Vocabulary, languages: int) -> Network:
    network = Network(old.network.shape, len(vocabulary), languages)
    old_weights = old.network.state_dict()
    for name, weights in network.state_dict().items():
        weights[: len(old_weights[name])] = old_weights[name]
    # A new piece starts near the old pieces that spell it.
    for piece in range(len(old.vocabulary), len(vocabulary)):
        parts = [token.piece for token in old.vocabulary.encode_unit(vocabulary.pieces[piece])]
        network.piece.weight[piece] += old.network.piece.weight[parts].mean(0)
    return network


def _sample_sentences(
    corpora: Sequence[Corpus], recipe: Recipe, languages: Sequence[str]
) -> list[str]:
    """Sentences in the proportions of the training mix."""
    rows = [row for corpus in corpora for row in corpus.rows]
    if len(rows) > _VOCABULARY_ROWS:
        weights = mix_weights(corpora, recipe.language_balance)
        rows = random.Random(recipe.seed).choices(rows, weights, k=_VOCABULARY_ROWS)
    return [row[language][0] for row in rows for language in languages if language in row]


def _count_words(corpora: Sequence[Corpus]) -> Lexicon:
    lexicon = Lexicon({})
    for corpus in corpora:
        for row in corpus.rows:
            for language, sentences in row.items():
                for sentence in sentences:
                    lexicon.add(language, sentence)
    return lexicon
