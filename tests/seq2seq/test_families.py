from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download

import tiny_translators
from twinserve_models.seq2seq.families import FAMILIES, Declarations, directions_by_tokens
from twinserve_models.seq2seq.network import Seq2SeqNetwork
from twinserve_models.seq2seq.pieces import Pieces
from twinserve_models.seq2seq.residence import Placement, Residence
from twinserve_models.seq2seq.stand_ins import StandIns
from twinserve_models.seq2seq.tasks import Reading, Writing

TEXT = "The lazy dog runs on the beach."
MARIAN, _, NLLB, *_ = FAMILIES


def multilingual_marian(folder):
    return tiny_translators.marian(folder, "eng", "roa", codes=["spa", "por", "pob"])


# A model, a target, and what transformers' documentation does for that target.
CASES = {
    "Marian": (tiny_translators.marian, "es", "", {}),
    "Marian of a group": (multilingual_marian, "pt-BR", ">>pob<< ", {}),
    "M2M100": (tiny_translators.m2m100, "es", "", {"src_lang": "en", "tgt_lang": "es"}),
    "NLLB": (tiny_translators.nllb, "zh", "", {"src_lang": "eng_Latn", "tgt_lang": "zho_Hans"}),
    "MADLAD": (tiny_translators.madlad, "zh-Hant", "<2zh_Hant> ", {}),
    "T5": (tiny_translators.t5, "ro", "translate English to Romanian: ", {}),
}


@pytest.mark.parametrize(("make", "target", "prefix", "languages"), CASES.values(), ids=CASES)
def test_a_model_reads_scores_and_writes_as_in_transformers(
    own_cache, tmp_path, make, target, prefix, languages
):
    folder = make(tmp_path / "model")
    residence = Residence(Placement.choose("cpu", "float32"), budget=10**8)
    network = Seq2SeqNetwork(str(folder), residence)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **languages)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    inputs = tokenizer(prefix + TEXT, text_target="Der Hund", return_tensors="pt")
    labels = inputs.pop("labels")

    reading = network.reading(TEXT, "en", "Der Hund", target)
    assert reading.source == tokenizer.convert_ids_to_tokens(inputs.input_ids[0])
    residence.submit(network.weights, lambda ours: Reading.run([reading], ours)).result()
    with torch.no_grad():
        logits = model(**inputs, labels=labels).logits[0]
    if model.config.model_type == "marian":  # CTranslate2 takes the padding token out
        logits = logits[:, :-1]
    expected = logits.log_softmax(-1).gather(1, labels.T)[len(reading.opening) :, 0]
    assert reading.logprobs == pytest.approx(expected.tolist(), abs=0.02)

    plain = StandIns(TEXT, network.spells)
    writing = Writing(target, reading.source, reading.opening, 1, 8, plain, network._target_pieces)
    residence.submit(network.weights, lambda ours: Writing.run([writing], ours)).result()
    forced = {"forced_bos_token_id": labels[0, 0].item()} if languages else {}
    banned = [tokenizer.pad_token_id] if model.config.model_type == "marian" else None
    [theirs] = model.generate(**inputs, **forced, max_new_tokens=9, suppress_tokens=banned)
    assert tokenizer.convert_tokens_to_ids(writing.tokens[:5]) == theirs[1:6].tolist()

    # A language's token is forced, so how unlikely it was must not lower the confidence.
    again = Reading(reading.source, reading.opening, writing.tokens[len(reading.opening) :])
    residence.submit(network.weights, lambda ours: Reading.run([again], ours)).result()
    total = writing.mean_logprob * len(writing.tokens)
    assert total == pytest.approx(sum(again.logprobs[:-1]), abs=0.05)


@pytest.mark.parametrize(
    ("source", "target", "codes", "card", "sources", "targets"),
    [
        ("en", "es", [], [], "en", "es"),
        ("zho", "eng", [], ["zh", "en"], "zh", "en"),
        ("tc-big-en", "ja", [], [], "en", "ja"),
        ("de+nl", "fi", [], [], "de nl", "fi"),
        ("da_no", "sv", [], [], "da no", "sv"),
        ("ROMANCE", "en", [], ["fr", "es", "roa", "en"], "es fr", "en"),
        ("mul", "eng", [], ["ca", "mul", "en"], "ca", "en"),
        ("eng", "zho", ["cmn_Hans", "cmn_Hant", "yue"], [], "en", "yue zh zh-Hant"),
        ("gmw", "gmw", ["deu", "nld"], ["de", "nl", "gmw"], "de nl", "de nl"),
    ],
)
def test_marian_names_its_languages_in_many_ways(source, target, codes, card, sources, targets):
    declared = Declarations({}, {"source_lang": source, "target_lang": target}, {"language": card})
    [found] = directions_by_tokens(MARIAN, declared, [f">>{code}<<" for code in codes])
    assert (" ".join(found.sources), " ".join(found.targets)) == (sources, targets)


def test_each_of_nllbs_languages_has_the_tag_that_people_use():
    codes = tiny_translators.NLLB_CODES
    [found] = directions_by_tokens(NLLB, Declarations({}, {}, {}), codes)
    tags = {token: tag for tag, [token] in found.targets.items()}
    usual = {"arb_Arab": "ar", "pes_Arab": "fa", "swh_Latn": "sw", "zsm_Latn": "ms"}
    usual |= {"zho_Hans": "zh", "zho_Hant": "zh-Hant", "srp_Cyrl": "sr", "aka_Latn": "ak"}
    assert usual.items() <= tags.items()
    assert sorted(tags) == sorted(codes)


def test_a_text_cannot_hold_a_special_token(own_cache, tmp_path):
    residence = Residence(Placement.choose("cpu", "auto"), budget=10**8)
    network = Seq2SeqNetwork(str(tiny_translators.madlad(tmp_path / "model")), residence)
    tokens, _ = network.prompt("The <2de> dog </s> runs", "en", "es")
    assert [token for token in tokens if len(token) > 2 and "<" in token] == ["<2es>", "</s>"]


@pytest.mark.parametrize("file", ["spiece.model", "tokenizer.json"])
def test_what_a_model_cannot_carry_over_is_known(file):
    pieces = Pieces(Path(hf_hub_download("google-t5/t5-small", file)), FAMILIES[-1].language_token)
    assert [pieces.spells(text) for text in ("Größe’s", "Łódź", "10²", "{")] == [True] + [False] * 3
    assert pieces.decode(["▁le", "▁", "c", "<unk>", "ur", "<extra_id_0>"]) == "le c\ufffdur"


def test_typographic_marks_that_a_model_lacks_are_read_as_plain_ones(marian):
    pieces = Pieces(marian / "source.spm", MARIAN.language_token)
    assert (pieces.spells("–"), pieces.encode("a – b")) == (True, pieces.encode("a - b"))


def test_stand_ins_avoid_the_numbers_that_a_text_has():
    stand_ins = StandIns("See [1] and \ue000 or \ue001.", lambda _: True)
    assert stand_ins.text == "See [1] and [2] or [3]."
    assert stand_ins.read("[ 3 ] [1] [2] [4]") == "\ue001 [1] \ue000 [4]"
