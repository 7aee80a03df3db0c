"""The translator's training run: optimizers, weight averaging, validation and snapshots."""

import copy
import gc
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import torch
from torch import Tensor, nn

from twinserve_models.data.corpus import Corpus
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.training.loop import TrainingLoop
from twinserve_models.training.translator.anchor import Anchor
from twinserve_models.training.translator.calibration import calibrate
from twinserve_models.training.translator.gradients import Backpropagate, Compiled, InParts
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.muon import Muon
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.validation import validation_bleu

STATE_FOLDER = "state"
FIRST_FOLDER = "first"  # the checkpoint that an anchored run began with
_VALIDATION_ROWS = 300
_GPU_REPORT_STEPS = 50  # reading a loss makes the host wait for the device


@dataclass(frozen=True)
class Report:
    step: int
    loss: float
    share_done: float
    bleu: dict[str, dict[str, float]] | None = None  # by corpus and language, when validated


class Trainer:
    """Trains `model`. `folder` gets a servable snapshot, the learning curve and the run's state."""

    def __init__(
        self,
        model: Kermit,
        corpora: Sequence[Corpus],
        recipe: Recipe,
        folder: Path,
        device: torch.device,
    ) -> None:
        self._corpora = corpora
        self._recipe = recipe
        self._folder = folder
        self._device = device
        self._network = model.network.to(device)
        # Snapshots hold a moving average of the weights, which is better than the latest ones.
        self.model = replace(model, network=copy.deepcopy(self._network).requires_grad_(False))
        self.model.network.eval()
        self.model.spare_rounds = recipe.spare_rounds
        for module in self._network.train().modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.dropout
        mix = Mix(corpora, recipe.language_balance)
        way = Compiled if device.type == "cuda" else InParts
        self._backpropagate: Backpropagate = way(model, mix, recipe)
        self._anchor = None
        if recipe.anchor_tokens:
            first = Kermit.load(folder / FIRST_FOLDER).network
            self._anchor = Anchor(model, first, corpora, recipe)
        self._optimizers = self._make_optimizers()
        both = nn.ModuleDict({"latest": self._network, "average": self.model.network})
        self._loop = TrainingLoop(folder / STATE_FOLDER, both, self._optimizers)
        self._position = self._loop.position
        if self._position.step == 0:
            self._position.step = model.about.get("steps", 0)
            self._position.cpu_seconds = model.about.get("cpu_seconds", 0)
        self._mean_loss = torch.zeros((), device=device)

    @property
    def step(self) -> int:
        return self._position.step

    def run(self, report: Callable[[Report], None], until: datetime | None = None) -> bool:
        """Train to the end of the budget. False if interrupted; calling again resumes.

        `until` cuts the budget, so that the rates have fallen to zero by that time.
        """
        torch.set_flush_denormal(True)
        gc.freeze()  # the lexicon and the aligner are millions of objects that it need not visit
        start = self.step

        def tell(step: int, validate: bool) -> None:
            done = 1 - max(0.0, self._recipe.share_left(step, self._position.seconds))
            bleu = self._validate(step) if validate else None
            report(Report(step, float(self._mean_loss), done, bleu))

        def train_step(step: int) -> None:
            self._mean_loss.lerp_(self._learn(step), max(0.02, 1 / (step - start + 1)))
            is_due = (step + 1) % self._recipe.validate_every == 0 and step + 1 < self._recipe.steps
            if is_due or self._device.type != "cuda" or (step + 1) % _GPU_REPORT_STEPS == 0:
                tell(step + 1, is_due)

        if start == self.model.about["first_step"] and self.model.confidence_weights:
            tell(start, validate=True)
        if until:
            seconds = self._position.seconds + max(1e-3, until.timestamp() - time.time())
            self._recipe = replace(self._recipe, minutes=min(self._recipe.minutes, seconds / 60))
        finished = self._loop.run(
            train_step, lambda at: self._recipe.share_left(at.step, at.seconds) <= 0
        )
        self._save_snapshot(self.step)
        if finished:
            if self.step > start:
                tell(self.step, validate=True)
            calibrate(self.model, self._corpora)
            self._save_snapshot(self.step)
        return finished

    def _save_snapshot(self, step: int) -> None:
        self.model.about |= {"steps": step, "cpu_seconds": round(self._position.cpu_seconds)}
        self.model.save(self._folder, self._recipe.int8)

    def _make_optimizers(self) -> list[torch.optim.Optimizer]:
        layers = [m for m in self._network.modules() if isinstance(m, nn.Linear) and m.bias is None]
        matrices = [weight for layer in layers for weight in layer.parameters()]
        rest = [p for p in self._network.parameters() if all(p is not m for m in matrices)]
        recipe = self._recipe
        return [
            Muon(matrices, recipe.matrix_rate, recipe.weight_decay),
            torch.optim.AdamW(
                rest,
                recipe.embedding_rate,
                (0.9, 0.98),
                weight_decay=recipe.weight_decay,
                fused=True,
            ),
        ]

    def _learn(self, step: int) -> Tensor:
        loss = self._backpropagate(step)
        if self._anchor:
            self._anchor.add_gradient(step)
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        first_step = self.model.about["first_step"]
        scale = self._recipe.rate_scale(step, self._position.seconds, first_step)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * scale
            optimizer.step()
            optimizer.zero_grad()
        # The average spans the last twentieth of the run so far, and 500 steps at most.
        share = min(1.0, max(20 / (step + 1), 1 / 500))
        with torch.no_grad():
            averaged = [*self.model.network.parameters()]
            torch._foreach_lerp_([*averaged], [*self._network.parameters()], share)
        return loss

    def _validate(self, step: int) -> dict[str, dict[str, float]]:
        bleu = {
            corpus.name: validation_bleu(self.model, corpus.validation[:_VALIDATION_ROWS])
            for corpus in self._corpora
            if corpus.validation
        }
        self._save_snapshot(step)
        point = {
            "step": step,
            "cpu_seconds": round(self._position.cpu_seconds),
            "loss": round(float(self._mean_loss), 4),
            "bleu": bleu,
        }
        with (self._folder / "curve.jsonl").open("a") as curve:
            curve.write(json.dumps(point) + "\n")
        return bleu
