from hypothesis import given
from hypothesis import strategies as st

from service.fake_decoder import Count, FakeDecoder
from twinserve.engine.scheduler import Order, Scheduler
from twinserve_models.runtime.decoding import Failed, Finished


def advance(scheduler, steps=1):
    events = []
    for _ in range(steps):
        scheduler.admit()
        events += [event for _, event in scheduler.step()]
    return events


def finish(scheduler):
    events = []
    while scheduler.busy:
        events += advance(scheduler)
    return events


def scheduler_with(*orders, capacity=100):
    scheduler = Scheduler(FakeDecoder(capacity), share=capacity // 2)
    for order in orders:
        scheduler.add(order)
    return scheduler


def test_jobs_join_and_leave_between_steps():
    scheduler = scheduler_with(Order([Count("long", 4)]))
    advance(scheduler)
    scheduler.add(Order([Count("short", 2)]))
    finish(scheduler)
    assert scheduler.decoder.batches == [["long"], ["long", "short"], ["long", "short"], ["long"]]


def test_a_job_waits_for_room():
    scheduler = scheduler_with(Order([Count("a", 2)]), Order([Count("b", 2)]), capacity=3)
    advance(scheduler)
    assert (scheduler.requests_running, scheduler.requests_waiting) == (1, 1)
    finish(scheduler)
    assert scheduler.decoder.batches == [["a"], ["a"], ["b"], ["b"]]


def test_a_short_request_starts_at_once_beside_a_long_list():
    scheduler = scheduler_with(Order(Count(f"bulk{i}", 20) for i in range(50)))
    advance(scheduler, 3)
    scheduler.add(Order([Count("short", 5)]))
    advance(scheduler)
    assert "short" in scheduler.decoder.batches[-1]


def test_a_short_request_passes_the_rest_of_several_long_lists():
    lists = [Order(Count("bulk", 20) for _ in range(50)) for _ in range(4)]
    scheduler = scheduler_with(*lists)
    advance(scheduler, 100)
    joined_before = len(scheduler.decoder.joined)
    scheduler.add(Order([Count("short", 5)]))
    finish(scheduler)
    assert scheduler.decoder.joined.index("short") - joined_before <= len(lists)


def test_a_flood_of_one_lane_does_not_hold_up_another():
    scheduler = scheduler_with(*(Order([Count("flood", 5)], "a") for _ in range(99)), capacity=5)
    advance(scheduler, 50)
    for _ in range(3):
        scheduler.add(Order([Count("other", 5)], "b"))
    finish(scheduler)
    after = scheduler.decoder.joined[10:16]
    assert (after[0], after.count("other"), after[1:3].count("flood") > 0) == ("other", 3, True)


def test_a_large_job_is_not_starved_by_a_stream_of_short_ones():
    scheduler = scheduler_with(Order([Count("first", 5)]), Order([Count("large", 100)]))
    for _ in range(40):
        scheduler.add(Order([Count("short", 5)]))
        advance(scheduler)
    assert "large" in scheduler.decoder.joined


def test_cancelling_frees_running_and_waiting_jobs():
    order = Order(Count("gone", 40) for _ in range(3))
    scheduler = scheduler_with(order)
    advance(scheduler)
    scheduler.cancel(order)
    assert not scheduler.busy
    assert scheduler.decoder.load.used_tokens == 0


def test_a_failing_job_spares_its_neighbours():
    bad, good = Count("bad", 5, fails_at=2), Count("good", 5)
    events = finish(scheduler_with(Order([bad]), Order([good])))
    assert [event.job for event in events if isinstance(event, Failed)] == [bad]
    assert Finished(good, "good") in events


def test_a_step_that_raises_fails_the_running_jobs_and_spares_the_waiting():
    running, waiting = Count("running", 60), Count("waiting", 60)
    scheduler = scheduler_with(Order([running]), Order([waiting]))
    scheduler.decoder.step_error = error = MemoryError()
    events = finish(scheduler)
    assert events[0] == Failed(running, error)
    assert events[-1] == Finished(waiting, "waiting")


@given(
    st.lists(
        st.tuples(st.lists(st.integers(1, 30), max_size=5), st.integers(0, 5), st.booleans()),
        max_size=12,
    )
)
def test_every_job_that_is_not_cancelled_finishes_once(arrivals):
    scheduler, wanted, events = scheduler_with(capacity=25), [], []
    for costs, pause, hangs_up in arrivals:
        jobs = [Count("gone" if hangs_up else "wanted", cost) for cost in costs]
        scheduler.add(order := Order(jobs))
        events += advance(scheduler, pause)
        if hangs_up:
            scheduler.cancel(order)
        else:
            wanted += jobs
    events += finish(scheduler)
    finished = [e.job for e in events if isinstance(e, Finished) and e.value == "wanted"]
    assert sorted(finished, key=id) == sorted(wanted, key=id)
    assert not scheduler.decoder.counts
