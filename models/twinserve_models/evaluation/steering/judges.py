"""Models that judge a text's attribute, fluency and likeness to a corpus. None sees the heads."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, pipeline

from twinserve_models.errors import LoadError
from twinserve_models.training.heads.labelled import read_labelled

__all__ = ["Judge", "load_judge", "perplexities", "resemblance", "word_classifier"]

# Texts to each one's probability for every label of a group.
Judge = Callable[[Sequence[str]], list[dict[str, float]]]

_BATCH_TEXTS = 8
# How a zero-shot judge is told what a label means. The topics' words are those that the paper
# gave its readers (appendix A.2).
_HYPOTHESES = {
    "positive": "The sentiment of this text is positive.",
    "negative": "The sentiment of this text is negative.",
    "world": "This text is about the world, politics or war.",
    "sports": "This text is about sports.",
    "business": "This text is about business, the economy or finance.",
    "science": "This text is about science or technology.",
}


def load_judge(name: str, labels: Sequence[str], device: torch.device) -> Judge:
    """`name` is a labelled file to fit a word classifier to, a text classifier or an NLI model."""
    if Path(name).is_file():
        examples = read_labelled(Path(name))
        _check_labels(name, {example.label for example in examples}, labels)
        examples = [example for example in examples if example.label in labels]
        return word_classifier([e.text for e in examples], [e.label for e in examples])
    known = {label.casefold() for label in _load(AutoConfig.from_pretrained, name).label2id}
    if "entailment" in known:
        return _zero_shot_judge(name, labels, device)
    _check_labels(name, known, labels)
    classify = _load(lambda name: pipeline("text-classification", name, device=device), name)

    def judge(texts: Sequence[str]) -> list[dict[str, float]]:
        results = classify(list(texts), top_k=None, truncation=True, batch_size=_BATCH_TEXTS)
        return [{each["label"].casefold(): each["score"] for each in result} for result in results]

    return judge


def word_classifier(texts: Sequence[str], labels: Sequence[str]) -> Judge:
    """Logistic regression on the TF-IDF of words."""
    try:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
    except ImportError as error:
        raise LoadError("This judge needs scikit-learn: install twinserve[eval].") from error
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2),
        LogisticRegression(C=10, max_iter=1000, class_weight="balanced"),
    ).fit(texts, labels)
    names = model.classes_.tolist()
    return lambda new: [dict(zip(names, p, strict=True)) for p in model.predict_proba(new).tolist()]


def resemblance(texts: Sequence[str], corpus: Sequence[str], plain: Sequence[str]) -> list[float]:
    """The probability that each text comes from `corpus` rather than from the plain model."""
    words = max(len(text.split()) for text in plain)
    # Equally many and equally long, so that only the wording tells them apart.
    excerpts = [" ".join(text.split()[:words]) for text in corpus[: len(plain)]]
    judge = word_classifier(
        [*excerpts, *plain], ["corpus"] * len(excerpts) + ["plain"] * len(plain)
    )
    return [verdict["corpus"] for verdict in judge(texts)]


@torch.inference_mode()
def perplexities(texts: Sequence[str], name: str, device: torch.device) -> list[float]:
    """Of each text after its first token, under stock transformers in float32."""
    tokenizer = _load(AutoTokenizer.from_pretrained, name)
    model = _load(lambda n: AutoModelForCausalLM.from_pretrained(n, dtype=torch.float32), name)
    model.to(device)
    results = []
    for start in range(0, len(texts), _BATCH_TEXTS):
        encoded = tokenizer(list(texts[start : start + _BATCH_TEXTS]), truncation=True).input_ids
        rows = [torch.tensor(ids, device=device) for ids in encoded]
        # Attention is causal, so padding on the right changes nothing before it.
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        for row, logits in zip(rows, model(padded, use_cache=False).logits, strict=True):
            results.append(float(F.cross_entropy(logits[: len(row) - 1], row[1:]).exp()))
    return results


def _zero_shot_judge(name: str, labels: Sequence[str], device: torch.device) -> Judge:
    classify = _load(lambda name: pipeline("zero-shot-classification", name, device=device), name)
    meanings: Mapping[str, str] = {
        _HYPOTHESES.get(label, f"This text shows {label}."): label for label in labels
    }

    def judge(texts: Sequence[str]) -> list[dict[str, float]]:
        results = classify(list(texts), list(meanings), hypothesis_template="{}", batch_size=4)
        return [
            {meanings[h]: p for h, p in zip(result["labels"], result["scores"], strict=True)}
            for result in results
        ]

    return judge


def _check_labels(name: str, known: set[str], wanted: Sequence[str]) -> None:
    if missing := [label for label in wanted if label not in known]:
        raise LoadError(f"The judge {name} does not know the label {missing[0]!r}. Choose another.")


def _load(loader: Callable[[str], Any], name: str) -> Any:
    try:
        return loader(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise LoadError(f"The judge {name} could not be loaded: {cause}") from error
