"""KERMIT as a Decoder: a step is one forward pass over a bounded batch of canvases."""

from collections.abc import Mapping, Sequence

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.jobs.scoring import Reading, read
from twinserve_models.kermit.network.network import Network
from twinserve_models.runtime.faults import isolate
from twinserve_models.translation.decoder import JobOfTasks, TaskDecoder


class KermitDecoder(TaskDecoder[Beam | Reading]):
    def __init__(self, inserter: Inserter, scorer: Network, step_tokens: int) -> None:
        super().__init__(step_tokens)
        self._inserter = inserter
        self._scorer = scorer

    def _advance(
        self, batch: Mapping[JobOfTasks, Sequence[Beam | Reading]]
    ) -> Mapping[JobOfTasks, Exception]:
        def run(jobs: Sequence[JobOfTasks]) -> None:
            tasks = [task for job in jobs for task in batch[job] if not task.is_done]
            if readings := [task for task in tasks if isinstance(task, Reading)]:
                read(self._scorer, readings)
            if beams := [task for task in tasks if isinstance(task, Beam)]:
                self._inserter.run_round(beams)

        return isolate(run, list(batch), self._scorer.piece.weight.device)
