from concurrent.futures import Future
from dataclasses import dataclass

from twinserve_models.runtime.decoding import Failed, Finished
from twinserve_models.seq2seq.decoder import Seq2SeqDecoder


@dataclass(eq=False)
class Sentence:
    name: str
    size: int
    kind: int = 1

    @staticmethod
    def run(tasks, model):
        model.batches.append("".join(task.name for task in tasks))


class Text:
    def __init__(self, name, *sizes, kind=1):
        self.name, self.tasks = name, [Sentence(name, size, kind) for size in sizes]

    def result(self):
        return self.name


class Model:
    """A batch ends only when the test says so."""

    def __init__(self, *texts):
        self.batches, self.running = [], []
        self.decoder = Seq2SeqDecoder(self._submit, batch_tokens=40)
        for text in texts:
            self.decoder.add(text)

    def _submit(self, run):
        run(self)
        self.running.append(Future())
        self.running[-1].set_running_or_notify_cancel()
        return self.running[-1]

    def finish_batch(self, error=None):
        while not self.running:
            assert self.decoder.step() == []
        batch = self.running.pop()
        batch.set_exception(error) if error else batch.set_result(None)
        return self.decoder.step()


def test_a_step_ends_while_its_batch_runs_on():
    model = Model(Text("a", 10), Text("b", 10))
    assert [model.decoder.step() for _ in range(3)] == [[]] * 3
    assert (model.batches, model.decoder.load.batch_size) == (["ab"], 2)
    assert [event.value for event in model.finish_batch()] == ["a", "b"]
    assert model.decoder.load.used_tokens == 0


def test_a_batch_holds_sentences_of_like_length_and_one_kind():
    model = Model(Text("a", 20), Text("b", 5), Text("c", 19), Text("d", 5, kind=4), Text("e", 6))
    for _ in range(3):
        model.finish_batch()
    assert model.batches == ["ac", "be", "d"]


def test_a_long_text_does_not_hold_up_a_short_one():
    model = Model(Text("a", *[10] * 50))
    model.finish_batch()
    model.decoder.add(short := Text("b", 25))
    assert model.finish_batch() == [Finished(short, "b")]
    assert model.batches == ["aaaa", "ab"]


def test_a_dropped_job_is_not_run_on_or_reported():
    model = Model(dropped := Text("a", *[10] * 50), kept := Text("b", 10))
    model.decoder.step()
    model.decoder.drop(dropped)
    assert model.finish_batch() == [Finished(kept, "b")]
    assert (model.decoder.step(), len(model.batches), model.decoder.load.used_tokens) == ([], 1, 0)


def test_a_failed_batch_fails_only_its_own_jobs():
    model = Model(first := Text("a", 40), second := Text("b", 40))
    assert model.finish_batch(error := RuntimeError()) == [Failed(first, error)]
    assert model.finish_batch() == [Finished(second, "b")]
