"""Learning a vocabulary, or more pieces for an existing one."""

import io
import math
import string
from collections import Counter
from collections.abc import Iterator, Sequence

import sentencepiece

from twinserve_models.kermit.network.vocabulary import (
    JOINER,
    RESERVED_PIECES,
    SPACE,
    Vocabulary,
    split_units,
)
from twinserve_models.translation.sentences.spelling import lower

_ALWAYS_SPELLABLE = string.ascii_lowercase + string.digits + ".,!?;:'\"()-" + SPACE + JOINER
_UNIGRAM_SHARE = 0.75
_MIN_COUNT = 3
_RARE_SCORE = -18.0


def learn_vocabulary(sentences: Sequence[str], size: int) -> Vocabulary:
    """At most `size` pieces: SentencePiece's, then the whole words and marks that save most.

    SentencePiece's pruning alone drops words as common as `à` and `uns`.
    """
    units = [split_units(lower(sentence)) for sentence in sentences]
    counts = Counter(unit for sentence in units for unit in sentence)
    characters = Counter("".join(counts.elements()))
    alphabet = {*_ALWAYS_SPELLABLE, *(c for c, n in characters.items() if n >= _MIN_COUNT)}
    words = (" ".join(unit[1:] for unit in sentence if _is_word(unit)) for sentence in units)
    learnt = _train_unigram(words, max(int(size * _UNIGRAM_SHARE), 2 * len(characters)))
    pieces = dict.fromkeys(RESERVED_PIECES, 0.0) | dict.fromkeys(sorted(alphabet), _RARE_SCORE)
    pieces |= {piece: score for piece, score in learnt.items() if set(piece) <= alphabet}

    first = Vocabulary(list(pieces.items()))
    savings = Counter(
        {
            unit: count * (len(first.encode_unit(unit)) - 1)
            for unit, count in counts.items()
            if count >= _MIN_COUNT and unit not in pieces and set(unit) <= alphabet
        }
    )
    for unit, _ in savings.most_common(max(0, size - len(pieces))):
        in_parts = sum(first.scored_pieces[token.piece][1] for token in first.encode_unit(unit))
        pieces[unit] = max(math.log(counts[unit] / counts.total()), in_parts + 0.1)
    return Vocabulary([(piece, round(score, 3)) for piece, score in pieces.items()])


def extend_vocabulary(old: Vocabulary, sentences: Sequence[str], size: int) -> Vocabulary:
    """Append pieces learnt from `sentences`; the old ones keep their ids."""
    known = set(old.pieces)
    learnt = learn_vocabulary(sentences, size).scored_pieces
    return Vocabulary(old.scored_pieces + [pair for pair in learnt if pair[0] not in known])


def _is_word(unit: str) -> bool:
    return unit[0] == SPACE and unit[1:2].isalnum()


def _train_unigram(lines: Iterator[str], size: int) -> dict[str, float]:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines,
        model_writer=model,
        model_type="unigram",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return {learnt.id_to_piece(i): learnt.get_score(i) for i in range(1, len(learnt))}
