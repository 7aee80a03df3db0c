"""The rules of a round, on networks with random weights, which break them wherever they can."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recording import Recording
from twinserve_models.kermit.decoding import columns as c
from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.network.canvas import Segment, Token, pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network, NetworkShape
from twinserve_models.kermit.network.vocabulary import RESERVED_PIECES, Vocabulary
from twinserve_models.runtime.devices import resolve_device
from twinserve_models.translation.protection.lexicon import Lexicon

FIRST, PIECES = len(RESERVED_PIECES), 1088
SOURCE = [Token(piece) for piece in range(40, 47)]


def random_model(sources_read_targets=False, device="cpu"):
    torch.manual_seed(0)
    names = [*RESERVED_PIECES, *("▁" * (n % 2) + f"w{n}" for n in range(FIRST, PIECES))]
    shape = NetworkShape(1, 32, 2, 32, sources_read_targets=sources_read_targets)
    network = Network(shape, PIECES, languages=3).requires_grad_(False)
    for parameter in network.parameters():
        parameter.normal_(std=0.3)
    network.piece_bias[: FIRST + 6] += 4  # so that it wants what is reserved, and repeats itself
    vocabulary = Vocabulary([(name, 0.0) for name in names])
    return Kermit(network.to(device).eval(), vocabulary, ["a", "b", "c"], Lexicon({}))


MODELS = {reads: random_model(reads) for reads in (False, True)}
INSERTERS = {reads: Inserter(model) for reads, model in MODELS.items()}


def beam(width=1, decoding="parallel", seed=0, room=12, languages=(1, 2), **rules):
    generator = torch.Generator().manual_seed(seed) if decoding == "sample" else None
    draft = Draft([Segment(0, SOURCE, False)], {}, decoding, 0.7, generator, history=[])
    for language in languages:
        draft.add_target(language, room, **rules)
    return Beam(draft, width if decoding == "parallel" else 1)


def mixed():
    phrases = [[Token(FIRST + 1), Token(90)], [Token(FIRST + 3)]]
    rules = {"phrases": phrases, "placeholders": [3, 9], "banned_pieces": [FIRST + 1]}
    return [beam(3), beam(2, **rules), beam(1, "serial", room=4), beam(1, "sample", 5, 4, **rules)]


def results(inserter, beams):
    inserter.finish(beams)
    return [(each.draft.canvas, each.draft.rounds) for each in beams]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.booleans(),
    st.sampled_from(["parallel", "serial", "sample"]),
    st.integers(1, 8),
    st.integers(1, 12),
    st.lists(
        st.lists(st.integers(FIRST, FIRST + 9).map(Token), min_size=1, max_size=3), max_size=3
    ),
    st.sets(st.integers(2, FIRST - 1), max_size=4),
)
def test_every_rule_holds(reads, decoding, width, room, phrases, marks):
    banned = [phrase[0].piece for phrase in phrases]
    rules = {"phrases": phrases, "placeholders": marks, "banned_pieces": banned}
    one = beam(width, decoding, width, room, **rules)
    INSERTERS[reads].finish([one])
    for number, target in one.draft.targets.items():
        written = one.draft.written(number)
        own = [token.piece for token, phrase in written if phrase is None]
        assert sorted(piece for piece in own if piece < FIRST) == sorted(marks)
        assert sum(piece >= FIRST for piece in own) <= room
        assert not set(own) & set(banned)
        assert len(target.token_logprobs) == len(own)
        assert len(target.empty_logprobs) == len(written) + 1
        starts = [[phrase for _, phrase in written].index(n) for n in range(len(phrases))]
        assert starts == sorted(starts)
        for start, phrase in zip(starts, phrases, strict=True):
            assert [token for token, _ in written[start : start + len(phrase)]] == phrase
            for token, other in written[start + len(phrase) :][:1]:
                assert other is not None or not MODELS[reads].vocabulary.continues_word(token.piece)
    sizes = [sum(map(len, step.values())) for step in one.draft.history]
    assert len(sizes) == one.draft.rounds - 1
    if decoding != "parallel":
        assert sizes == list(range(sizes[0], sizes[0] + len(sizes))) if sizes else True


@pytest.mark.parametrize("reads", [False, True])
def test_a_round_inserts_what_the_network_says_and_no_neighbouring_twins(reads):
    model, one = MODELS[reads], beam(room=40, languages=[1])
    INSERTERS[reads].finish([one])
    steps = [[token for token, _ in step[1]] for step in one.draft.history]
    assert len(steps) >= 3
    for before, after in zip([[], *steps], steps[:3], strict=False):
        canvas = [Segment(0, SOURCE, False), Segment(1, before, True)]
        slots = model.network(pack([canvas], torch.device("cpu")))
        logprobs, pieces = model.network.piece_logits(slots).log_softmax(1)[:, FIRST:].max(1)
        wants = (model.network.gap_logits(slots)[0] < 0.5) | (not before)
        expected = []
        for slot, left in enumerate([None, *before]):
            expected += [left.piece] if left else []
            near = [n for n in (slot - 1, slot + 1) if 0 <= n <= len(before) and wants[n]]
            loses = any(pieces[n] == pieces[slot] and logprobs[n] > logprobs[slot] for n in near)
            expected += [FIRST + int(pieces[slot])] if wants[slot] and not loses else []
        assert [token.piece for token in after] == expected


@pytest.mark.parametrize("reads", [False, True])
def test_a_beam_opens_each_branch_with_another_token_and_keeps_the_surest(reads):
    one, inserter = beam(4, room=3), INSERTERS[reads]
    inserter.run_round([one])
    table = one.table(not reads)
    assert (table[:, c.BRANCH] == 0).sum() == (4 if reads else 1) * (1 + len(SOURCE))
    written = table[(table[:, c.SEGMENT] == 1) & (table[:, c.PIECE] >= FIRST)]
    assert len(set(written[:, c.PIECE])) == 4
    while one.width > 1:
        table = inserter.insert(one.table(not reads)[None])
        inserter.run_round([one])
    inserter.finish([one])
    rows = table[(table[:, c.SEGMENT] == 1) & (table[:, c.PIECE] >= FIRST)]
    surest = max(fmean(rows[rows[:, c.BRANCH] == n, c.LOGPROB] / c.ONE) for n in range(1, 5))
    assert fmean(one.draft.targets[1].token_logprobs) == pytest.approx(surest, abs=1e-4)


def test_samples_follow_the_networks_distribution_over_slots_and_pieces():
    model, count = MODELS[False], 2000
    beams = [beam(1, "sample", seed * 7919**2) for seed in range(count)]
    slots = model.network(pack([beams[0].draft.canvas], torch.device("cpu")))
    joint = model.network.piece_logits(slots).log_softmax(1)
    joint += model.network.gap_logits(slots)[1][:, None]
    joint[:, :FIRST] = -torch.inf
    INSERTERS[False].run_round(beams)
    drawn = Counter(
        (row[c.SEGMENT] - 1) * PIECES + row[c.PIECE]
        for each in beams
        for row in each.table(True).tolist()
        if row[c.BRANCH] and row[c.PIECE] >= FIRST
    )
    assert drawn.total() == count
    for chance, pair in zip(*(joint.flatten() / 0.7).softmax(0).topk(8), strict=True):
        assert drawn[int(pair)] / count == pytest.approx(float(chance), abs=0.03)


def test_a_limit_on_rounds_ends_a_draft_unless_it_owes_a_placeholder():
    marks = set(range(2, 14))
    free, limited, owing = beam(room=60), beam(room=60), beam(room=60, placeholders=marks)
    limited.draft.max_rounds = owing.draft.max_rounds = 2
    INSERTERS[False].finish([free, limited, owing])
    assert limited.draft.rounds == 2 < free.draft.rounds
    for segment in owing.draft.canvas[1:]:
        assert marks <= {token.piece for token in segment.tokens}


@pytest.mark.parametrize(
    ("piece", "languages", "rounds"), [("▁w101", [1], 1), ("w100", [1], 2), ("▁w101", [1, 2], 2)]
)
def test_the_last_round_is_saved_after_one_whole_word(piece, languages, rounds):
    model = random_model()
    model.network.piece_bias[model.vocabulary.pieces.index(piece)] += 100
    limited = beam(languages=languages)
    limited.draft.max_rounds = 2
    Inserter(model).finish([limited])
    assert limited.draft.rounds == rounds


def test_a_beam_gives_the_same_alone_and_in_a_batch():
    alone = [results(INSERTERS[False], [one])[0] for one in mixed()]
    assert results(INSERTERS[False], mixed()) == alone


def test_captured_rounds_write_what_plain_ones_do(monkeypatch):
    monkeypatch.setattr("twinserve_models.kermit.decoding.rounds._CAPTURED_TOKENS", 384)
    device = resolve_device()
    captured = Inserter(random_model(device=device), Recording if device.type == "cpu" else None)
    assert captured.fallback is None
    many = [*mixed(), *mixed(), *mixed()]  # these outgrow the graphs
    for beams, copies in ((mixed(), 1), (many, 3)):
        assert results(captured, beams) == results(INSERTERS[False], mixed()) * copies


def test_a_capture_that_replays_wrongly_is_not_used():
    inserter = Inserter(replace(MODELS[False]), capture=lambda _: lambda: None)
    assert "other tokens" in inserter.fallback
    assert results(inserter, mixed()) == results(INSERTERS[False], mixed())
