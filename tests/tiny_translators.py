"""Random models of each family, in folders laid out like those on the hub."""

import io
import json
from contextlib import contextmanager

import pytest
import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from twinserve_models.seq2seq import cache, conversion

_TEXT = [
    "The quick brown fox jumps over the lazy dog, and a child runs on the beach.",
    "Der Hund schläft im Garten! El niño juega en la playa? [0] (1) 23456789 : -",
    "translate English to German: Romanian ABCDEFGHIJKLMNOPQRSTUVWXYZ",
]
_BART_SIZES = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 128,
    "init_std": 0.5,
    "scale_embedding": True,
}
_T5_SIZES = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}


@contextmanager
def cache_in(folder):
    """Models are converted in this process, which has already imported torch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", folder)
        patch.setattr(cache, "_convert_apart", conversion.convert)
        yield


def marian(folder, source="en", target="es", codes=(), card="license: cc-by-4.0"):
    """As most of OPUS-MT, it has only pickled weights."""
    folder.mkdir()
    pieces = _learn(folder / "source.spm", 110) + _learn(folder / "target.spm", 100)
    tokens = dict.fromkeys(["</s>", "<unk>", *pieces, *(f">>{c}<<" for c in codes), "<pad>"])
    _write(folder / "vocab.json", {token: number for number, token in enumerate(tokens)})
    _write(folder / "tokenizer_config.json", {"source_lang": source, "target_lang": target})
    (folder / "README.md").write_text(f"---\n{card}\n---\n# A model: it translates\n")
    pad = len(tokens) - 1
    config = transformers.MarianConfig(
        vocab_size=len(tokens),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        forced_eos_token_id=0,
        activation_function="swish",
        **_BART_SIZES,
    )
    network = _random(config)
    network.config.save_pretrained(folder)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    return folder


def m2m100(folder):
    folder.mkdir()
    pieces = _learn(folder / "sentencepiece.bpe.model", 120, model_type="bpe")
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    codes = [f"__{code}__" for code in M2M100_CODES["m2m100"]]
    _write(folder / "vocab.json", {token: number for number, token in enumerate(tokens)})
    _write(folder / "special_tokens_map.json", {"additional_special_tokens": codes})
    _write(folder / "tokenizer_config.json", {"src_lang": None, "tgt_lang": None})
    config = transformers.M2M100Config(vocab_size=len(tokens) + len(codes) + 8, **_BART_SIZES)
    _random(config).save_pretrained(folder)
    return folder


def nllb(folder):
    folder.mkdir()
    _learn(folder / "sentencepiece.bpe.model", 120, model_type="bpe")
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=NLLB_CODES)
    tokenizer.save_pretrained(folder)
    size = len(tokenizer) + 2
    _random(transformers.M2M100Config(vocab_size=size, **_BART_SIZES)).save_pretrained(folder)
    return folder


def madlad(folder):
    """Its input embeddings are stored only under the decoder's name, apart from the output's."""
    folder.mkdir()
    codes = ["<2de>", "<2en>", "<2es>", "<2zh>", "<2zh_Hant>", "<2CA>", "<2translate>"]
    pieces = _learn(folder / "spiece.model", 110, user_defined_symbols=codes)
    special = {"pad_token": "<s>", "extra_ids": 0}
    _write(folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", **special})
    config = transformers.T5Config(
        vocab_size=3 + len(pieces),
        decoder_start_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        **_T5_SIZES,
    )
    weights = _random(config).state_dict()
    embeddings = weights.pop("shared.weight")
    del weights["encoder.embed_tokens.weight"]
    weights["lm_head.weight"] = torch.randn_like(embeddings) / 5
    save_file(weights, folder / "model.safetensors")
    _write(folder / "config.json", config.to_diff_dict() | {"tie_word_embeddings": False})
    return folder


def t5(folder):
    """As transformers saves a fine-tuned one: with tokenizer.json in place of spiece.model."""
    folder.mkdir()
    _learn(folder / "spiece.model", 110, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "spiece.model").unlink()
    tasks = {
        "summarization": {"prefix": "summarize: "},
        "translation_en_to_ro": {"prefix": "translate English to Romanian: "},
    }
    config = transformers.T5Config(
        vocab_size=len(tokenizer), decoder_start_token_id=0, task_specific_params=tasks, **_T5_SIZES
    )
    _random(config).save_pretrained(folder)
    return folder


def _learn(path, size, **options):
    """Writes a SentencePiece model, and returns its ordinary pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_TEXT),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return learnt.id_to_piece(list(range(3, len(learnt))))


def _random(config):
    torch.manual_seed(0)
    return transformers.AutoModelForSeq2SeqLM.from_config(config).eval()


def _write(path, value):
    path.write_text(json.dumps(value))
