"""One round as one function of tensors: read the canvases, choose by the rules, and insert."""

import math
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.kermit.decoding import columns as c
from twinserve_models.kermit.decoding.addresses import other_address_pieces
from twinserve_models.kermit.decoding.columns import Opens
from twinserve_models.kermit.network.canvas import PackedTokens
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import Tag
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES
from twinserve_models.translation.requests import LIMITS

DEFAULT_EMPTY_THRESHOLD = 0.5
_CANDIDATES = 2 * LIMITS.beams  # a slot's best pieces, to which the rules are applied
_BLOCK = 64
_NOISE_WINDOWS = 2**20 - 3  # a prime
_MARKS = len(PLACEHOLDER_PIECES)


class _Places(NamedTuple):
    """Where each token stands; [tokens] each. Units are numbered across the batch, from 0."""

    canvas: Tensor
    draft: Tensor
    segment: Tensor
    position: Tensor
    length: Tensor  # of its segment, with the boundary


class _Choice(NamedTuple):
    piece: Tensor
    case: Tensor
    logprob: Tensor  # of the piece, given that the slot is not empty
    rank: Tensor  # log p(slot, piece) up to a constant, with a sample's noise; -inf for no choice


class Insertion:
    def __init__(self, model: Kermit, is_static: bool) -> None:
        """If `is_static`, no shape depends on a value, so that a round can be captured.

        Otherwise only the slots that want a token are asked for one, and rules that concern no
        token are skipped, which suits a CPU.
        """
        self._network = model.network
        self._is_static = is_static
        self._chunk = 4096 if is_static else 128  # slots whose logits exist at once
        device, vocabulary = model.network.piece.weight.device, model.vocabulary
        thresholds = [
            model.empty_thresholds.get(t, DEFAULT_EMPTY_THRESHOLD) for t in model.languages
        ]
        self._thresholds = torch.tensor(thresholds, device=device)
        self._foreignness = torch.zeros(len(model.languages), len(vocabulary), device=device)
        if model.foreignness is not None:
            self._foreignness.copy_(model.foreignness)
        self._other_address = cache(lambda: other_address_pieces(model).to(device))
        if is_static:
            self._other_address()  # a captured round can upload nothing
        rating_weights = model.rating_weights or [0.0] * model.network.shape.width
        self._rating_weights = torch.tensor(rating_weights, device=device)
        self._continues_word = torch.tensor(vocabulary.continuing_pieces, device=device)
        self._marks = torch.tensor(PLACEHOLDER_PIECES, device=device)
        self._noise = _gumbel_noise(len(vocabulary), device).unfold(0, len(vocabulary), 1)

    def __call__(self, table: Tensor) -> Tensor:
        """From [rows, width, COLUMNS] to [2 * rows * width, COLUMNS], with the padding last."""
        t = table.flatten(0, 1).T.long()  # [COLUMNS, tokens]
        places = _places(t[c.OPENS])
        states = self._read(t, places, table.shape[:2])

        is_free = (t[c.BRANCH] > 0) & (t[c.IS_TIED] == 0)
        index = torch.arange(len(states), device=states.device)
        right = torch.where(places.position + 1 < places.length, index + 1, index - places.position)
        rows = self._rows_of(t[c.BRANCH] > 0)
        slots = self._network.slot_states(states[rows], states[right[rows]])
        empty, lacking = (_spread(part, rows, index) for part in self._network.gap_logits(slots))
        rating = _spread(slots.float() @ self._rating_weights, rows, index)
        table = _after_reading(table, empty, rating)

        room = t[c.MAX_TOKENS] + 1 - places.length
        is_blank = places.length == 1
        wants = is_free & (room > 0) & (is_blank | (empty < self._thresholds[t[c.LANGUAGE]]))
        owed, is_asked = wants.new_zeros(len(wants), _MARKS), wants
        if has_marks := self._may_have(t[c.PLACEHOLDERS]):
            owed = _owed(t, places.segment)
            # A placeholder that no slot asks for goes into its likeliest one.
            is_asked = wants | is_free & owed.any(1) & (_total(wants, places.segment) == 0)
        if not self._may_have(is_asked):
            return _inserted(table, is_asked, _Choice(index, index, empty, empty), is_asked)
        # A beam's branches differ in the slot of each target that lacks the most tokens.
        if self._may_have(passed_over := t[c.FIRST_RANK]):
            passed_over = passed_over * _is_best(lacking, wants, places.segment)

        asked = self._rows_of(is_asked[rows])
        rows = rows[asked]
        rules = wants[rows], owed[rows], passed_over[rows]
        found = self._choose(slots[asked], t, places, rows, *rules)
        choice = _Choice(*(_spread(part, rows, index) for part in found))
        choice = choice._replace(rank=choice.rank + lacking)
        proposes = is_asked & (choice.rank > -math.inf)
        inserts = _without_doubles(proposes & wants, choice, places, room)
        if has_marks:
            proposes &= wants | _is_best(choice.rank, proposes, places.segment)
            inserts = _with_marks(inserts, proposes, choice, places)
        if self._may_have(t[c.IS_SERIAL]):
            only = _is_best(choice.rank, proposes, places.draft)
            inserts = torch.where(t[c.IS_SERIAL] > 0, only, inserts)
        spells = self._continues_word[choice.piece] | self._continues_word[t[c.PIECE][right]]
        return _inserted(table, inserts, choice, spells)

    def _read(self, t: Tensor, places: _Places, shape: torch.Size) -> Tensor:
        """Each token's final state, [tokens, width]."""
        is_open = (t[c.BRANCH] > 0).long()
        remaining, version = places.length - places.position, (places.draft + 1) * is_open
        fields = [*t[: c.LINK + 1], t[c.LANGUAGE], is_open, places.position, remaining]
        grid = [field.reshape(shape) for field in (*fields, places.canvas + 1, version, t[c.TAGS])]
        return self._network.token_states(PackedTokens(*grid))

    def _rows_of(self, mask: Tensor) -> Tensor:
        if self._is_static:
            return torch.arange(len(mask), device=mask.device)
        return mask.nonzero()[:, 0] if mask.any() else torch.zeros(1, dtype=torch.long)

    def _may_have(self, column: Tensor) -> bool:
        return self._is_static or bool(column.any())

    def _choose(
        self,
        slots: Tensor,
        t: Tensor,
        places: _Places,
        rows: Tensor,
        wants: Tensor,
        owed: Tensor,
        passed_over: Tensor,
    ) -> _Choice:
        """The best piece that the rules allow in each of the slots at `rows`."""
        # A sample's noise depends on its seed, on how far it has come, and on the slot alone.
        window = (t[c.SEGMENT] << 10) + places.position
        if self._may_have(t[c.TEMPERATURE]):
            progress = _total(t[c.BRANCH] > 0, places.draft)
            window = ((progress << 14) + window + 1) * (t[c.SEED] | 1) + (t[c.SEED] >> 11)
        parts = slots, t[c.TEMPERATURE][rows] / c.ONE, window[rows] % _NOISE_WINDOWS
        chunks = map(self._candidates, *(part.split(self._chunk) for part in parts))
        pieces, logprobs, scores = map(torch.cat, zip(*chunks, strict=True))
        scores = scores - self._foreignness[t[c.LANGUAGE][rows, None], pieces]

        is_allowed = wants[:, None].expand_as(pieces)
        if self._may_have(t[c.INSISTS]):
            address = (t[c.TAGS] & int(Tag.FORMAL | Tag.INFORMAL)) * t[c.INSISTS]
            place = address[rows, None], t[c.LANGUAGE][rows, None], pieces
            is_allowed = is_allowed & ~self._other_address()[place]
        if self._may_have(t[c.PHRASE]):
            count = len(self._continues_word)
            bans = torch.where(t[c.IS_BANNED] > 0, places.segment * count + t[c.PIECE], -1)
            bans, keys = bans.sort().values, places.segment[rows, None] * count + pieces
            is_banned = bans[torch.searchsorted(bans, keys).clamp(max=len(bans) - 1)] == keys
            alters_phrase = (t[c.PHRASE][rows, None] > 0) & self._continues_word[pieces]
            is_allowed = is_allowed & ~is_banned & ~alters_phrase
        is_allowed = torch.cat([is_allowed[:, :-_MARKS], owed], 1)
        best = torch.where(is_allowed, scores, -math.inf).topk(LIMITS.beams)
        nth = torch.minimum(passed_over, is_allowed.sum(1) - 1).clamp(min=0)[:, None]
        piece, logprob = (
            part.gather(1, best.indices.gather(1, nth))[:, 0] for part in (pieces, logprobs)
        )
        case = self._network.case_logits(slots, piece).argmax(1)
        return _Choice(piece, case, logprob, best.values.gather(1, nth)[:, 0])

    def _candidates(self, slots: Tensor, temperature: Tensor, window: Tensor) -> list[Tensor]:
        """Each slot's best ordinary pieces and all placeholders; their logprobs; their scores."""
        logprobs = scores = self._network.piece_logits(slots).log_softmax(1, dtype=torch.float32)
        if self._may_have(temperature):
            # Gumbel-max: the best of the slots' best is a sample of a (slot, piece) pair.
            scores = torch.addcmul(logprobs, self._noise[window], temperature[:, None])
        marks = [part[:, self._marks] for part in (logprobs, scores)]
        scores[:, : PLACEHOLDER_PIECES.stop].fill_(-math.inf)
        best = _best_columns(scores, _CANDIDATES)
        return [
            torch.cat([best, self._marks.expand(len(best), -1)], 1),
            torch.cat([logprobs.gather(1, best), marks[0]], 1),
            torch.cat([scores.gather(1, best), marks[1]], 1),
        ]


@cache
def _gumbel_noise(pieces: int, device: torch.device) -> Tensor:
    """Any window of it is fresh noise for a vocabulary, at the cost of a copy."""
    uniform = torch.rand(_NOISE_WINDOWS + pieces, generator=torch.Generator().manual_seed(0))
    return -(-uniform.clamp(min=1e-20).log()).log().to(device)


def _best_columns(scores: Tensor, count: int) -> Tensor:
    """`topk`'s indices. They lie in the best blocks, which are far quicker to find."""
    if scores.shape[1] % _BLOCK or scores.shape[1] < count * _BLOCK:
        return scores.topk(count).indices
    blocks = torch.unflatten(scores, 1, (-1, _BLOCK)).amax(2).topk(count).indices
    columns = (blocks[..., None] * _BLOCK + torch.arange(_BLOCK, device=blocks.device)).flatten(1)
    return columns.gather(1, scores.gather(1, columns).topk(count).indices)


def _places(opens: Tensor) -> _Places:
    units = Opens.CANVAS, Opens.DRAFT, Opens.SEGMENT
    canvas, draft, segment = ((opens <= unit).cumsum(0) - 1 for unit in units)
    index = torch.arange(len(opens), device=opens.device)
    position = index - torch.searchsorted(segment, segment)
    return _Places(canvas, draft, segment, position, _total(torch.ones_like(opens), segment))


def _owed(t: Tensor, segment: Tensor) -> Tensor:
    """[tokens, placeholders]: those that a token's segment must hold and does not yet."""
    bits = torch.arange(_MARKS, device=t.device)
    is_mark = t[c.PIECE][:, None] == bits + PLACEHOLDER_PIECES.start
    return (t[c.PLACEHOLDERS][:, None] >> bits & 1 > 0) & (_total(is_mark, segment) == 0)


def _without_doubles(proposes: Tensor, choice: _Choice, places: _Places, room: Tensor) -> Tensor:
    """Slots cannot see each other's choice. Where two near ones agree, the surer one wins."""
    piece, logprob = choice.piece, choice.logprob
    agrees = proposes & proposes.roll(1) & (piece == piece.roll(1)) & (places.position > 0)
    left_wins = logprob.roll(1) >= logprob
    kept = proposes & ~(agrees & left_wins) & ~(agrees & ~left_wins).roll(-1)
    earlier = kept.cumsum(0) - kept.long()
    index = torch.arange(len(kept), device=kept.device)
    return kept & (earlier - earlier[index - places.position] < room)


def _with_marks(kept: Tensor, proposes: Tensor, choice: _Choice, places: _Places) -> Tensor:
    """A placeholder comes once in its segment, and always finds room."""
    piece, logprob = choice.piece, choice.logprob
    is_mark = piece < PLACEHOLDER_PIECES.stop
    group = places.segment * PLACEHOLDER_PIECES.stop + piece * is_mark
    best_mark = _is_best(logprob, proposes & is_mark, group, len(kept) * PLACEHOLDER_PIECES.stop)
    return torch.where(is_mark, best_mark, kept)


def _after_reading(table: Tensor, empty: Tensor, rating: Tensor) -> Tensor:
    """A flat copy that holds what this round says of each slot."""
    table = table.flatten(0, 1).clone()
    table[:, c.EMPTY_LOGPROB] = _fixed_point(F.logsigmoid(empty))
    table[:, c.RATING] = _fixed_point(rating)
    table[:, c.FIRST_RANK].zero_()
    table[:, c.SPELLS].zero_()
    return table


def _inserted(table: Tensor, inserts: Tensor, choice: _Choice, spells: Tensor) -> Tensor:
    new = table.clone()
    new[:, : c.IS_FIRST + 1].zero_()
    new[:, c.OPENS].fill_(Opens.NOTHING)
    new[:, c.PIECE], new[:, c.CASE], new[:, c.SPELLS] = choice.piece, choice.case, spells
    new[:, c.LOGPROB] = _fixed_point(choice.logprob)
    stays = torch.stack([table[:, c.IS_TOKEN] > 0, inserts], 1).flatten()
    # What does not stay lands in an extra row.
    place = torch.where(stays, stays.cumsum(0) - 1, len(stays))
    result = table.new_zeros(len(stays) + 1, c.COLUMNS)
    return result.index_copy_(0, place, torch.stack([table, new], 1).flatten(0, 1))[:-1]


def _fixed_point(values: Tensor) -> Tensor:
    return (values.clamp(min=-1000) * c.ONE).round().int()


def _spread(values: Tensor, rows: Tensor, like: Tensor) -> Tensor:
    return values.new_zeros(len(like)).index_copy_(0, rows, values)


def _total(values: Tensor, group: Tensor) -> Tensor:
    """For each token, the sum over its group."""
    values = values.long()
    return torch.zeros_like(values).index_add_(0, group, values)[group]


def _is_best(score: Tensor, competes: Tensor, group: Tensor, groups: int = 0) -> Tensor:
    """True of one token in each group, if any competes: the first with the highest score."""

    def is_highest(values: Tensor, among: Tensor) -> Tensor:
        values = torch.where(among, values, -math.inf)
        highest = values.new_full((groups or len(group),), -math.inf)
        return among & (values == highest.scatter_reduce_(0, group, values, "amax")[group])

    order = -torch.arange(len(group), device=group.device, dtype=torch.float32)
    return is_highest(order, is_highest(score, competes))
