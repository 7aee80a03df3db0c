import asyncio
import gc
import queue
import weakref
from contextlib import ExitStack

import pytest

from service.fake_decoder import Count, FakeDecoder
from twinserve.engine.engine import Engine, EngineLimits
from twinserve.engine.errors import DeadlineError, JobError, OverloadedError, UnavailableError
from twinserve.engine.scheduler import Order
from twinserve.engine.worker import Worker
from twinserve.metrics import Metrics
from twinserve_models.runtime.decoding import Finished

pytestmark = pytest.mark.anyio

ENDLESS = 10**9


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def decoder():
    return FakeDecoder()


@pytest.fixture
async def start(decoder):
    engines = []

    def start(**limits):
        defaults = {
            "max_queued_requests": 8,
            "max_queued_tokens": 100,
            "request_timeout": 60,
            "step_timeout": 60,
        }
        engines.append(Engine({"fake": decoder}, EngineLimits(**defaults | limits), Metrics()))
        return engines[-1]

    yield start
    decoder.may_step.set()
    for engine in engines:
        await engine.close(grace=0)


async def run(engine, *jobs, endpoint="/a", key="k"):
    with engine.admit(endpoint, key) as ticket:
        engine.submit(ticket, "fake", jobs)
        return await ticket.results()


def hold(stack, engine, *jobs, endpoint="/a", key="k"):
    ticket = stack.enter_context(engine.admit(endpoint, key))
    engine.submit(ticket, "fake", jobs)
    return ticket


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


async def test_results_keep_the_order_of_the_jobs(start):
    assert await run(start(), Count("slow", 9), Count("quick", 1)) == ["slow", "quick"]


async def test_a_request_with_no_jobs_has_no_results(start):
    assert await run(start()) == []


async def test_progress_comes_before_the_result(start):
    with ExitStack() as stack:
        ticket = hold(stack, start(), Count("done", 3))
        values = [event.value async for events in ticket.batches() for event in events]
        assert values == [1, 2, "done"]


async def test_an_accepted_request_may_submit_again_into_a_full_queue(start, decoder):
    engine = start(max_queued_tokens=10)
    with ExitStack() as stack:
        ticket = hold(stack, engine, Count("first"))
        assert await ticket.results() == ["first"]
        decoder.may_step.clear()
        hold(stack, engine, Count("held", 5))
        hold(stack, engine, Count("held", 5))
        engine.submit(ticket, "fake", [Count("retry")])
        decoder.may_step.set()
        assert await ticket.results() == ["retry"]


async def test_a_queue_that_one_key_has_filled_gives_another_its_share(start, decoder):
    engine = start()
    decoder.may_step.clear()
    with ExitStack() as stack:
        for key, taken in (("flood", 8), ("other", 4)):
            for _ in range(taken):
                hold(stack, engine, Count(key), key=key)
            with pytest.raises(OverloadedError):
                hold(stack, engine, Count(key), key=key)


async def test_a_request_keeps_the_decoder_of_its_admission(start, decoder):
    engine, successor = start(), FakeDecoder()
    with engine.admit("/a", "k") as early:
        await engine.renew("fake", lambda: successor)
        engine.submit(early, "fake", [Count("early")])
        assert await asyncio.gather(early.results(), run(engine, Count("late")))
    assert (decoder.joined, successor.joined) == (["early"], ["late"])


async def test_admission_counts_tokens_for_each_endpoint(start, decoder):
    engine = start()
    decoder.may_step.clear()
    with ExitStack() as stack:
        tickets = [hold(stack, engine, Count("held", 40)) for _ in range(3)]
        with pytest.raises(OverloadedError, match="/a"):
            await run(engine, Count("refused", 1))
        tickets.append(hold(stack, engine, Count("held", 1), endpoint="/b"))
        decoder.may_step.set()
        assert [await ticket.results() for ticket in tickets] == [["held"]] * 4
        assert await run(engine, Count("taken", 1)) == ["taken"]


async def test_admission_counts_requests(start):
    engine = start(max_queued_requests=1)
    with engine.admit("/a", "k"), pytest.raises(OverloadedError):
        await run(engine, Count("refused"))


async def test_requests_admitted_together_cannot_overfill_the_queue(start, decoder):
    engine = start()
    decoder.may_step.clear()
    with engine.admit("/a", "k") as late, ExitStack() as stack:
        hold(stack, engine, Count("held", 50))
        hold(stack, engine, Count("held", 50))
        with pytest.raises(OverloadedError):
            engine.submit(late, "fake", [Count("refused")])


async def test_one_large_request_leaves_room_for_others(start):
    engine = start()
    with ExitStack() as stack:
        hold(stack, engine, *(Count("bulk", 40) for _ in range(1000)))
        assert await run(engine, Count("short")) == ["short"]


async def test_leaving_early_frees_the_room(start, decoder):
    engine = start()
    with ExitStack() as stack:
        await anext(hold(stack, engine, Count("gone", ENDLESS)).batches())
    assert await run(engine, Count("next")) == ["next"]


async def test_the_deadline_frees_the_room_of_a_request_that_reads_nothing(start, decoder):
    with ExitStack() as stack:
        ticket = hold(stack, start(request_timeout=0.05), Count("unread", ENDLESS))
        await until(lambda: ticket.error is not None and not decoder.counts)
        with pytest.raises(DeadlineError, match=r"0\.05 seconds"):
            await ticket.results()


async def test_a_failing_job_ends_its_own_request_only(start, decoder):
    engine = start()
    failed, finished = await asyncio.gather(
        run(engine, Count("bad", 9, fails_at=2), Count("sibling", 30)),
        run(engine, Count("good", 9)),
        return_exceptions=True,
    )
    assert isinstance(failed, JobError)
    assert isinstance(failed.__cause__, ValueError)
    assert finished == ["good"]
    assert engine.healthy


async def test_a_dead_worker_fails_its_requests_and_its_health(start, decoder):
    engine = start()
    decoder.step_error = SystemExit()
    with pytest.raises(JobError, match="died"):
        await run(engine, Count("lost"))
    assert not engine.healthy
    with pytest.raises(UnavailableError):
        await run(engine, Count("refused"))


async def test_a_stuck_worker_fails_its_requests_and_may_recover(start, decoder):
    engine = start(step_timeout=0.5)
    decoder.may_step.clear()
    with pytest.raises(JobError, match="stuck"):
        await run(engine, Count("lost"))
    assert not engine.healthy
    decoder.may_step.set()
    await until(lambda: engine.healthy)
    assert await run(engine, Count("after")) == ["after"]


async def test_closing_finishes_accepted_requests_and_refuses_new_ones(start, decoder):
    engine = start()
    decoder.may_step.clear()
    accepted = asyncio.create_task(run(engine, Count("accepted")))
    await until(lambda: decoder.counts)
    closing = asyncio.create_task(engine.close(grace=60))
    await until(lambda: engine.draining)
    with pytest.raises(UnavailableError, match="shutting down"):
        await run(engine, Count("refused"))
    decoder.may_step.set()
    assert await accepted == ["accepted"]
    await closing


async def test_closing_ends_what_outlasts_the_grace(start):
    engine = start()
    with ExitStack() as stack:
        ticket = hold(stack, engine, Count("endless", ENDLESS))
        await engine.close(grace=0)
        with pytest.raises(UnavailableError, match="shut down"):
            await ticket.results()


def test_decoders_share_time_and_not_steps():
    slow, quick, reports = FakeDecoder(), FakeDecoder(), queue.SimpleQueue()
    worker = Worker(
        {"slow": slow, "quick": quick},
        Metrics(),
        share=50,
        on_report=reports.put,
        on_death=reports.put,
        clock=lambda: 10 * len(slow.batches) + len(quick.batches),
    )
    worker.add("slow", Order([Count("slow", 50)], slow))
    worker.add("quick", Order([Count("quick", 50)], quick))
    worker.start()
    steps = []
    while not (steps and isinstance(steps[-1], Finished)):
        steps += [event for _, event in reports.get(timeout=30).events]
    worker.stop(timeout=30)
    assert steps[-1].value == "quick"
    assert sum(event.job.name == "slow" for event in steps) == 5


async def test_the_watch_on_deadlines_does_not_keep_a_request_alive(start):
    with start(request_timeout=0.05).admit("/a", "k") as ticket:
        seen = weakref.ref(ticket)
        await until(lambda: seen().error)
    del ticket
    await asyncio.sleep(0.02)
    gc.collect()
    assert seen() is None
