"""What the sentence encoder makes of texts and of single words, for the head to learn."""

from collections.abc import Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.data.features import Features, Report
from twinserve_models.steering.backbone.vocabulary import Detokeniser, Vocabulary
from twinserve_models.steering.heads.encoder import SentenceEncoder

_TEXTS_AT_ONCE = 16
_WORDS_AT_ONCE = 256


def token_meanings(
    encoder: SentenceEncoder, vocabulary: Vocabulary, pool: Sequence[Features], report: Report
) -> Tensor:
    """[texts, tokens, size]: each token's share of its text's embedding, less the usual one."""
    meanings = torch.zeros(len(pool), len(pool[0].tokens) - 1, encoder.size)
    counts = torch.zeros(*meanings.shape[:2], 1)
    for start in range(0, len(pool), _TEXTS_AT_ONCE):
        some = slice(start, start + _TEXTS_AT_ONCE)
        spelt = [list(map(Detokeniser(vocabulary).push, t.tokens[1:].tolist())) for t in pool[some]]
        vectors, ends = encoder.read(["".join(tokens) for tokens in spelt])
        token_ends = torch.tensor([list(accumulate(map(len, tokens))) for tokens in spelt])
        # A piece goes to the token that completes it.
        owners = torch.searchsorted(token_ends, ends.contiguous())[..., None]
        is_text = (ends > 0)[..., None].float()
        meanings[some].scatter_add_(1, owners.expand_as(vectors), vectors * is_text)
        counts[some].scatter_add_(1, owners, is_text)
        report("Embedding texts", min(some.stop, len(pool)), len(pool))
    return meanings.addcmul_(counts, meanings.sum((0, 1)) / counts.sum(), value=-1)


def embed_words(
    encoder: SentenceEncoder, vocabulary: Vocabulary, words: Sequence[int], report: Report
) -> Tensor:
    """[words, size], each of length 1."""
    parts = []
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = words[start : start + _WORDS_AT_ONCE]
        parts.append(encoder.embed([vocabulary.pieces[word] for word in some]))
        report("Embedding words", start + len(some), len(words))
    return F.normalize(torch.cat(parts))
