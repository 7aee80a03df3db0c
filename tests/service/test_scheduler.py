from itertools import cycle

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


class OneDecoder(Scheduler):
    """Gives every order the same decoder."""

    def __init__(self, capacity):
        super().__init__(share=capacity // 2)
        self.decoder = FakeDecoder(capacity)

    def add(self, order):
        order.decoder = self.decoder
        super().add(order)


def request(jobs, lane=""):
    return Order(jobs, None, lane)


def scheduler_with(*orders, capacity=100):
    scheduler = OneDecoder(capacity)
    for order in orders:
        scheduler.add(order)
    return scheduler


def test_jobs_join_and_leave_between_steps():
    scheduler = scheduler_with(request([Count("long", 4)]))
    advance(scheduler)
    scheduler.add(request([Count("short", 2)]))
    finish(scheduler)
    assert scheduler.decoder.batches == [["long"], ["long", "short"], ["long", "short"], ["long"]]


def test_a_job_waits_for_room():
    scheduler = scheduler_with(request([Count("a", 2)]), request([Count("b", 2)]), capacity=3)
    advance(scheduler)
    assert (scheduler.requests_running, scheduler.requests_waiting) == (1, 1)
    finish(scheduler)
    assert scheduler.decoder.batches == [["a"], ["a"], ["b"], ["b"]]


def test_a_short_request_starts_at_once_beside_a_long_list():
    scheduler = scheduler_with(request(Count(f"bulk{i}", 20) for i in range(50)))
    advance(scheduler, 3)
    scheduler.add(request([Count("short", 5)]))
    advance(scheduler)
    assert "short" in scheduler.decoder.batches[-1]


def test_a_short_request_passes_the_rest_of_several_long_lists():
    lists = [request(Count("bulk", 20) for _ in range(50)) for _ in range(4)]
    scheduler = scheduler_with(*lists)
    advance(scheduler, 100)
    joined_before = len(scheduler.decoder.joined)
    scheduler.add(request([Count("short", 5)]))
    finish(scheduler)
    assert scheduler.decoder.joined.index("short") - joined_before <= len(lists)


def test_a_flood_of_one_lane_does_not_hold_up_another():
    scheduler = scheduler_with(*(request([Count("flood", 5)], "a") for _ in range(99)), capacity=5)
    advance(scheduler, 50)
    for _ in range(3):
        scheduler.add(request([Count("other", 5)], "b"))
    finish(scheduler)
    after = scheduler.decoder.joined[10:16]
    assert (after[0], after.count("other"), after[1:3].count("flood") > 0) == ("other", 3, True)


def test_a_large_job_is_not_starved_by_a_stream_of_short_ones():
    scheduler = scheduler_with(request([Count("first", 5)]), request([Count("large", 100)]))
    for _ in range(40):
        scheduler.add(request([Count("short", 5)]))
        advance(scheduler)
    assert "large" in scheduler.decoder.joined


def test_short_requests_pass_long_ones_that_wait_for_room():
    scheduler = scheduler_with(*(request([Count("long", 1000)]) for _ in range(24)), capacity=10900)
    for _ in range(300):
        advance(scheduler, 5)
        scheduler.add(request([Count("short", 5)]))
        advance(scheduler)
        assert "short" in scheduler.decoder.batches[-1]
    assert scheduler.decoder.joined.count("long") == 20


@given(st.lists(st.integers(2, 20), min_size=1), st.integers(80, 100), st.sampled_from("ab"))
def test_a_stream_of_short_jobs_delays_a_long_one_only_a_little(costs, long_cost, lane):
    scheduler = scheduler_with(request([Count("first", 60)], "a"))
    advance(scheduler)
    scheduler.add(request([Count("long", long_cost)], "a"))
    # Each comes while the one before it runs, so the decoder never empties by itself.
    for cost in cycle(costs):
        scheduler.add(request([Count("short", cost)], lane))
        advance(scheduler, cost // 2)
        if len(scheduler.decoder.batches) > 60 + 2 * max(costs):
            break
    assert "long" in scheduler.decoder.joined


def test_two_floods_hold_equal_room_whatever_their_lengths():
    floods = [request([Count(lane, cost)], lane) for lane, cost in [("a", 20), ("b", 4)] * 200]
    scheduler = scheduler_with(*floods, capacity=200)
    advance(scheduler, 25)
    assert scheduler.decoder.batches[-1].count("a") == 5


def test_cancelling_frees_running_and_waiting_jobs():
    order = request(Count("gone", 40) for _ in range(3))
    scheduler = scheduler_with(order)
    advance(scheduler)
    scheduler.cancel(order)
    assert not scheduler.busy
    assert scheduler.decoder.load.used_tokens == 0


def test_a_failing_job_spares_its_neighbours():
    bad, good = Count("bad", 5, fails_at=2), Count("good", 5)
    events = finish(scheduler_with(request([bad]), request([good])))
    assert [event.job for event in events if isinstance(event, Failed)] == [bad]
    assert Finished(good, "good") in events


def test_a_step_that_raises_fails_the_running_jobs_and_spares_the_waiting():
    running, waiting = Count("running", 60), Count("waiting", 60)
    scheduler = scheduler_with(request([running]), request([waiting]))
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
        scheduler.add(order := request(jobs))
        events += advance(scheduler, pause)
        if hangs_up:
            scheduler.cancel(order)
        else:
            wanted += jobs
    events += finish(scheduler)
    finished = [e.job for e in events if isinstance(e, Finished) and e.value == "wanted"]
    assert sorted(finished, key=id) == sorted(wanted, key=id)
    assert not scheduler.decoder.counts
