"""The translator's training run: optimizers, weight averaging, validation and snapshots."""

import copy
import gc
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

from twinserve_models.data.corpus import Corpus
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.training.loop import TrainingLoop
from twinserve_models.training.translator.calibration import calibrate
from twinserve_models.training.translator.examples import Batches
from twinserve_models.training.translator.gradients import Backpropagator
from twinserve_models.training.translator.loss import Example
from twinserve_models.training.translator.muon import Muon
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.validation import validation_bleu

STATE_FOLDER = "state"
_VALIDATION_ROWS = 300
_GPU_DATA_WORKERS = 12


@dataclass(frozen=True)
class Report:
    step: int
    loss: float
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
        self._batches = Batches(corpora, model, recipe)
        self._network = model.network.to(device)
        # Snapshots hold a moving average of the weights, which is better than the latest ones.
        self.model = replace(model, network=copy.deepcopy(self._network).requires_grad_(False))
        self._backpropagate = Backpropagator(self._network, recipe.tree_temperature)
        self._optimizers = self._make_optimizers()
        both = nn.ModuleDict({"latest": self._network, "average": self.model.network})
        self._loop = TrainingLoop(folder / STATE_FOLDER, both, self._optimizers)
        self._position = self._loop.position
        if self._position.step == 0:
            self._position.step = model.about.get("steps", 0)
            self._position.cpu_seconds = model.about.get("cpu_seconds", 0)
        self._mean_loss = 0.0

    @property
    def step(self) -> int:
        return self._position.step

    def run(self, report: Callable[[Report], None]) -> bool:
        """Train to the recipe's last step. False if interrupted; calling again resumes."""
        torch.set_flush_denormal(True)
        gc.freeze()  # the corpora are millions of objects that the collector need not visit
        steps = range(self._position.step, self._recipe.steps)
        # A GPU outruns one process that builds canvases.
        workers = min(_GPU_DATA_WORKERS, torch.get_num_threads()) * (self._device.type == "cuda")
        batches = iter(
            DataLoader(self._batches, None, sampler=steps, num_workers=workers, collate_fn=list)
        )

        if steps.start == self.model.about["first_step"] and self.model.confidence_weights:
            report(Report(steps.start, 0.0, self._validate(steps.start)))

        def train_step(step: int) -> None:
            loss = self._learn(next(batches), step)
            self._mean_loss += max(0.02, 1 / (step - steps.start + 1)) * (loss - self._mean_loss)
            done = step + 1
            is_due = done % self._recipe.validate_every == 0 or done == self._recipe.steps
            report(Report(done, self._mean_loss, self._validate(done) if is_due else None))

        finished = self._loop.run(train_step, lambda position: position.step >= steps.stop)
        self._save_snapshot(self.step)
        if finished:
            calibrate(self.model, self._corpora)
            self._save_snapshot(self.step)
        return finished

    def _save_snapshot(self, step: int) -> None:
        self.model.about |= {"steps": step, "cpu_seconds": round(self._position.cpu_seconds)}
        self.model.save(self._folder)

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

    def _learn(self, examples: Sequence[Example], step: int) -> float:
        loss = self._backpropagate(examples)
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * self._recipe.rate_scale(
                    step, self.model.about["first_step"]
                )
            optimizer.step()
            optimizer.zero_grad()
        # The average spans the last twentieth of the run so far, and 500 steps at most.
        share = min(1.0, max(20 / (step + 1), 1 / 500))
        averaged = self.model.network.parameters()
        for average, latest in zip(averaged, self._network.parameters(), strict=True):
            average.lerp_(latest.detach(), share)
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
            "loss": round(self._mean_loss, 4),
            "bleu": bleu,
        }
        with (self._folder / "curve.jsonl").open("a") as curve:
            curve.write(json.dumps(point) + "\n")
        return bleu
