"""One insertion round for a batch of drafts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.kermit.decoding.draft import Draft, Proposal
from twinserve_models.kermit.network.canvas import Token, pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES

DEFAULT_EMPTY_THRESHOLD = 0.5
# Below this a sample is greedy in effect, and dividing by less could overflow.
_MIN_TEMPERATURE = 1e-4


class _Slot(NamedTuple):
    draft: Draft
    segment: int
    slot: int
    row: int  # in the network's output
    wants_token: bool


class Inserter:
    def __init__(self, model: Kermit) -> None:
        self._network = model.network
        self._device = model.network.piece.weight.device
        self._thresholds = [
            model.empty_thresholds.get(language, DEFAULT_EMPTY_THRESHOLD)
            for language in model.languages
        ]
        continues_word = [model.vocabulary.continues_word(p) for p in range(len(model.vocabulary))]
        self._continues_word = torch.tensor(continues_word, device=self._device)

    def finish(self, drafts: Sequence[Draft]) -> None:
        while unfinished := [draft for draft in drafts if not draft.is_done]:
            self.run_round(unfinished)

    @torch.inference_mode()
    def run_round(self, drafts: Sequence[Draft]) -> None:
        """If this raises, no canvas has changed."""
        states = self._network(pack([draft.canvas for draft in drafts], self._device))
        empty, log_length = self._network.gap_logits(states)
        slots = self._slots_to_fill(drafts, empty)
        proposals: dict[Draft, list[Proposal]] = defaultdict(list)
        if slots:
            rows = torch.tensor([slot.row for slot in slots], device=self._device)
            proposed = self._propose(slots, states[rows], log_length[rows])
            for slot, proposal in _with_owed_placeholders(slots, proposed):
                proposals[slot.draft].append(proposal)
        for draft in drafts:
            draft.advance(proposals[draft])

    def _slots_to_fill(self, drafts: Sequence[Draft], empty: Tensor) -> list[_Slot]:
        """The slots that want a token. A segment with none that owes a placeholder gives all."""
        empty_logits, empty_logprobs = torch.stack([empty, F.logsigmoid(empty)]).tolist()
        slots, start = [], 0
        for draft in drafts:
            for number, target in draft.targets.items():
                segment = draft.canvas[number]
                end = start + len(segment.tokens) + 1
                target.empty_logprobs = empty_logprobs[start:end]
                threshold = self._thresholds[segment.language] if segment.tokens else math.inf
                has_room = draft.has_room(number)
                free = [
                    _Slot(draft, number, i, row, has_room and empty_logits[row] < threshold)
                    for i, row in enumerate(range(start, end))
                    if draft.can_insert(number, i)
                ]
                wanting = [slot for slot in free if slot.wants_token]
                slots += wanting or (free if target.owed_placeholders else [])
                start = end
        return slots

    def _propose(self, slots: Sequence[_Slot], states: Tensor, location: Tensor) -> list[Proposal]:
        logprobs = self._network.piece_logits(states).log_softmax(-1, dtype=torch.float32)
        self._forbid(slots, logprobs)
        _pass_over_likelier_first_tokens(slots, logprobs, location)
        scores, pieces = logprobs.max(-1)
        ranks = scores + location
        sampled: dict[Draft, list[int]] = defaultdict(list)
        for row, slot in enumerate(slots):
            if slot.draft.decoding == "sample":
                sampled[slot.draft].append(row)
        for draft, rows in sampled.items():
            # Gumbel-max over every (slot, piece) pair: the best of the slots' best is a sample.
            joint = (logprobs[rows] + location[rows, None]) / max(
                draft.temperature, _MIN_TEMPERATURE
            )
            uniform = torch.rand(joint.shape, generator=draft.generator).clamp(min=1e-20)
            ranks[rows], pieces[rows] = (joint - (-uniform.log()).log().to(self._device)).max(-1)
        scores = logprobs.gather(1, pieces[:, None])[:, 0]
        cases = self._network.case_logits(states, pieces).argmax(-1)
        # One transfer to the host; float32 holds the ids exactly.
        table = torch.stack([pieces.float(), cases.float(), scores, ranks], 1).tolist()
        return [
            Proposal(slot.segment, slot.slot, Token(int(piece), int(case)), logprob, rank)
            for slot, (piece, case, logprob, rank) in zip(slots, table, strict=True)
        ]

    def _forbid(self, slots: Sequence[_Slot], logprobs: Tensor) -> None:
        """Rule out reserved pieces that are not owed, and what would double or alter a phrase."""
        owed = [
            (row, piece)
            for row, slot in enumerate(slots)
            for piece in slot.draft.targets[slot.segment].owed_placeholders
        ]
        rows, pieces = [row for row, _ in owed], [piece for _, piece in owed]
        owed_logprobs = logprobs[rows, pieces]
        logprobs[:, : PLACEHOLDER_PIECES.stop] = -math.inf
        logprobs[[row for row, slot in enumerate(slots) if not slot.wants_token]] = -math.inf
        logprobs[rows, pieces] = owed_logprobs
        banned = [
            (row, piece)
            for row, slot in enumerate(slots)
            for piece in slot.draft.targets[slot.segment].banned_pieces
        ]
        logprobs[[row for row, _ in banned], [piece for _, piece in banned]] = -math.inf
        closed = [row for row, s in enumerate(slots) if s.draft.follows_phrase(s.segment, s.slot)]
        logprobs[closed] = logprobs[closed].masked_fill(self._continues_word, -math.inf)


def _pass_over_likelier_first_tokens(
    slots: Sequence[_Slot], logprobs: Tensor, location: Tensor
) -> None:
    """Make a beam's branches differ, in the slot of each target that lacks the most tokens."""
    targets: dict[tuple[Draft, int], list[int]] = defaultdict(list)
    for row, slot in enumerate(slots):
        if slot.draft.first_token_rank and slot.draft.rounds == 0 and slot.wants_token:
            targets[slot.draft, slot.segment].append(row)
    if not targets:
        return
    lacking = location.tolist()
    by_rank = defaultdict(list)
    for (draft, _), rows in targets.items():
        by_rank[draft.first_token_rank].append(max(rows, key=lacking.__getitem__))
    for rank, rows in by_rank.items():
        own = logprobs[rows]
        logprobs[rows] = own.scatter(1, own.topk(rank).indices, -math.inf)


def _with_owed_placeholders(
    slots: Sequence[_Slot], proposals: Sequence[Proposal]
) -> list[tuple[_Slot, Proposal]]:
    """Keep what slots asked for; a placeholder that none asked for goes into its likeliest slot."""
    kept = []
    forced: dict[tuple[Draft, int], tuple[_Slot, Proposal]] = {}
    for slot, proposal in zip(slots, proposals, strict=True):
        key = slot.draft, slot.segment
        if slot.wants_token:
            kept.append((slot, proposal))
        elif key not in forced or proposal.rank > forced[key][1].rank:
            forced[key] = slot, proposal
    return [*kept, *forced.values()]
