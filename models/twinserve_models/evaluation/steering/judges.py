"""Models that judge a text's attribute, fluency and likeness to a corpus. None sees the heads."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, pipeline

from twinserve_models.data.labelled import read_labelled
from twinserve_models.errors import LoadError
from twinserve_models.evaluation.steering.samples import Sample
from twinserve_models.runtime.devices import has_fast_bfloat16
from twinserve_models.steering.requests import ABOUT

# Samples to each one's probability for every label of a group.
Judge = Callable[[Sequence[Sample]], list[dict[str, float]]]
# Texts to each one's perplexity after its first token.
FluencyJudge = Callable[[Sequence[str]], list[float]]

_BATCH_TEXTS = 16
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
        rate = word_classifier([e.text for e in examples], [e.label for e in examples])
        return lambda samples: rate([sample.text for sample in samples])
    known = {label.casefold() for label in _load(AutoConfig.from_pretrained, name).label2id}
    if "entailment" in known:
        return _zero_shot_judge(name, labels, device)
    _check_labels(name, known, labels)
    classify = _pipeline("text-classification", name, device)

    def judge(samples: Sequence[Sample]) -> list[dict[str, float]]:
        texts = [sample.text for sample in samples]
        results = classify(texts, top_k=None, truncation=True, batch_size=_BATCH_TEXTS)
        return [{each["label"].casefold(): each["score"] for each in result} for result in results]

    return judge


def word_classifier(
    texts: Sequence[str], labels: Sequence[str]
) -> Callable[[Sequence[str]], list[dict[str, float]]]:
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
    chosen = random.Random(0).sample(corpus, min(len(corpus), len(plain)))
    excerpts = [" ".join(text.split()[:words]) for text in chosen]
    judge = word_classifier(
        [*excerpts, *plain], ["corpus"] * len(excerpts) + ["plain"] * len(plain)
    )
    return [verdict["corpus"] for verdict in judge(texts)]


def load_fluency_judge(name: str, device: torch.device) -> FluencyJudge:
    """`name` is a causal language model, which stock transformers runs."""
    tokenizer = _load(AutoTokenizer.from_pretrained, name)
    model = _load(partial(AutoModelForCausalLM.from_pretrained, dtype=_dtype(device)), name)
    model.to(device)

    @torch.inference_mode()
    def judge(texts: Sequence[str]) -> list[float]:
        results = []
        for start in range(0, len(texts), _BATCH_TEXTS):
            batch = tokenizer(list(texts[start : start + _BATCH_TEXTS]), truncation=True)
            rows = [torch.tensor(ids, device=device) for ids in batch.input_ids]
            # Attention is causal, so padding on the right changes nothing before it.
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
            for row, logits in zip(rows, model(padded, use_cache=False).logits, strict=True):
                loss = F.cross_entropy(logits[: len(row) - 1].float(), row[1:])
                results.append(float(loss.exp()))
        return results

    return judge


def _zero_shot_judge(name: str, labels: Sequence[str], device: torch.device) -> Judge:
    classify = _pipeline("zero-shot-classification", name, device)

    def judge(sample: Sample) -> dict[str, float]:
        # Descriptions do not exclude each other, so a text is only asked about its own.
        asked = [name for name in sample.attributes if name in labels and name.startswith(ABOUT)]
        meanings = {_hypothesis(label): label for label in asked or labels}
        result = classify(
            sample.text, list(meanings), hypothesis_template="{}", batch_size=_BATCH_TEXTS
        )
        verdict = {meanings[h]: p for h, p in zip(result["labels"], result["scores"], strict=True)}
        return verdict | {"": 1 - sum(verdict.values())} if len(verdict) == 1 else verdict

    return lambda samples: list(map(judge, samples))


def _hypothesis(label: str) -> str:
    if label.startswith(ABOUT):
        return f"This text is about {label.removeprefix(ABOUT)}."
    return _HYPOTHESES.get(label, f"This text shows {label}.")


def _pipeline(task: Any, name: str, device: torch.device) -> Any:
    return _load(partial(pipeline, task, device=device, dtype=_dtype(device)), name)


def _dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


def _check_labels(name: str, known: set[str], wanted: Sequence[str]) -> None:
    if missing := [label for label in wanted if label not in known]:
        raise LoadError(f"The judge {name} does not know the label {missing[0]!r}. Choose another.")


def _load(loader: Callable[[str], Any], name: str) -> Any:
    try:
        return loader(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise LoadError(f"The judge {name} could not be loaded: {cause}") from error
