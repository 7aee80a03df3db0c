"""The key file: rotating and revoking keys, and their limits."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.harness import error_of, metric, reload, wait_until
from twinserve.engine.threads import Threads
from twinserve.keys import Keyring
from twinserve.rates import Allowance, Rate
from twinserve.settings import Settings
from twinserve_models.errors import LoadError

PROMPT = {"prompt": "The lake lay still under the hills, and", "max_tokens": 6, "min_tokens": 6}


def post_as(client, key, path="/score", body=None):
    headers = {"Authorization": f"Bearer {key}"}
    return client.post(path, json=body or {"text": "Hi"}, headers=headers)


def status_with(client, key):
    return post_as(client, key).status_code


def test_a_revoked_key_is_refused_though_another_line_is_bad(serve, tmp_path):
    (keys := tmp_path / "keys").write_text("gone hush-1\nkept hush-2\n")
    client = serve(api_key_file=keys)
    keys.write_text("kept hush-2 # the shop\nnonsense\nnew hush-3\n")
    assert reload(client) == "failed"
    assert [status_with(client, f"hush-{n}") for n in (1, 2, 3)] == [401, 200, 200]
    assert 'key="gone"' not in client.get("/metrics").text


@pytest.mark.parametrize(
    ("content", "left"),
    [
        (b"kept hush-2 # not hush-1 any more", {"kept"}),
        (b"# gone hush-1\nkept hush-2\nkept hush-2", {"kept"}),
        (b"kept hush-2 tokens=many\nnew hush-3 tokens=many", {"kept"}),
        (b"# caf\xe9\nkept hush-2\ncaf\xe9 hush-3", {"kept"}),
        (b"kept hush-2\n" + b"x y\n" * 1000, {"kept", "x"}),
        (b"#" * (2 << 20), set()),
        ("kept hush-2".encode("utf-16"), set()),
        (b"", set()),
        (None, set()),
    ],
    ids=range(9),
)
def test_only_keys_that_the_file_still_holds_outlive_a_reload(tmp_path, content, left):
    (keys := tmp_path / "keys").write_text("gone hush-1\nkept hush-2\n")
    keyring = Keyring(Settings(api_key_file=keys))
    keys.unlink() if content is None else keys.write_bytes(content)
    with suppress(LoadError):
        keyring.reload()
    assert keyring.names == left
    assert keyring.caller_of("hush-1") is keyring.caller_of("") is None


def test_a_new_key_under_an_old_name_gets_no_old_prefixes(serve, tmp_path):
    def cached_for(key):
        return post_as(client, key, "/generate", PROMPT).json()["usage"]["cached_tokens"]

    (keys := tmp_path / "keys").write_text("shop hush-1\n")
    client = serve(api_key_file=keys)
    assert cached_for("hush-1") == 0
    reload(client)
    assert cached_for("hush-1") > 0
    keys.write_text("shop hush-2\n")
    reload(client)
    assert cached_for("hush-2") == 0


def test_a_key_over_its_rate_is_told_how_long_to_wait(serve, tmp_path):
    (keys := tmp_path / "keys").write_text("slow hush-1 requests=2/hour\nfree hush-2\n")
    client = serve(api_key_file=keys)
    assert [status_with(client, "hush-1") for _ in range(2)] == [200, 200]
    assert reload(client) == "ok"
    refused = post_as(client, "hush-1")
    assert error_of(refused, 429)["type"] == "rate_limited"
    assert 1700 < int(refused.headers["Retry-After"]) <= 1800
    form = {"q": "Ein Hund läuft.", "api_key": "hush-1"}
    assert client.post("/libretranslate/detect", data=form).status_code == 429
    assert status_with(client, "hush-2") == 200
    keys.write_text("slow hush-1 requests=3/hour\n")
    assert reload(client) == "ok"
    assert status_with(client, "hush-1") == 200


def test_use_is_counted_by_key_and_bounded(serve, tmp_path):
    (keys := tmp_path / "keys").write_text("a hush-1 tokens=20/day\nb hush-2 characters=9/day\n")
    client, text = serve(api_key_file=keys), {"text": "A dog runs.", "source": "en"}
    usage = post_as(client, "hush-1", "/generate", PROMPT | {"n": 2}).json()["usage"]
    [result] = post_as(client, "hush-2", "/translate", text).json()["results"]
    for key, unit in (("hush-1", "20 tokens"), ("hush-2", "9 characters")):
        assert f"{unit} per day" in error_of(post_as(client, key), 429)["message"]
    for kind in ("prompt", "completion"):
        assert metric(client, "key_tokens_total", key="a", kind=kind) == usage[f"{kind}_tokens"]
    written = sum(len(each["text"]) for each in result["translations"].values())
    assert metric(client, "key_translated_characters_total", key="b") == written
    assert metric(client, "key_tokens_total", key="b") == 0
    assert metric(client, "key_rate_limited_total", key="a") == 1


def test_a_stream_that_is_left_early_is_not_free(serve, models, tmp_path):
    (keys := tmp_path / "keys").write_text("a hush tokens=10/day\n")
    client, models.decoders["steering"].steps_left = serve(api_key_file=keys), 3
    client.headers["Authorization"] = "Bearer hush"
    with client.stream("POST", "/generate", json=PROMPT | {"stream": True}) as response:
        next(response.iter_lines())
    wait_until(lambda: metric(client, "key_tokens_total", kind="cancelled") > PROMPT["max_tokens"])
    assert status_with(client, "hush") == 429


def test_a_stream_whose_time_runs_out_is_not_free(serve, models):
    client, models.decoders["steering"].steps_left = serve(request_timeout=1), 3
    assert "deadline_exceeded" in client.post("/generate", json=PROMPT | {"stream": True}).text
    wait_until(lambda: metric(client, "key_tokens_total", kind="cancelled") > PROMPT["max_tokens"])


def test_scoring_translations_is_not_free(serve, tmp_path):
    (keys := tmp_path / "keys").write_text("a hush tokens=1/day\n")
    client = serve(api_key_file=keys)
    body = {"items": [{"text": "A dog runs.", "translations": {"de": "Ein Hund rennt."}}]}
    assert post_as(client, "hush", "/score/translations", body).is_success
    wait_until(lambda: metric(client, "key_tokens_total", kind="prompt") > 0)
    assert status_with(client, "hush") == 429


def upload_as(client, key, **headers):
    form = {"source": "en", "target": "de", "api_key": key}
    files = {"file": ("a.txt", "A dog runs.")}
    return client.post("/libretranslate/translate_file", data=form, files=files, headers=headers)


def test_one_keys_downloads_leave_room_for_the_others(serve):
    client = serve(api_key=["flood", "second", "third"], max_download_bytes=8 * 4096)
    for key, taken in (("flood", 4), ("second", 2), ("third", 1)):
        statuses = [upload_as(client, key).status_code for _ in range(taken + 1)]
        assert statuses == [200] * taken + [429]


@pytest.mark.parametrize(("trusted", "scheme"), [("127.0.0.0/8", "https"), ("10.0.0.1", "http")])
def test_only_a_trusted_proxy_sets_the_scheme_of_a_download(serve, trusted, scheme):
    reply = upload_as(serve(trusted_proxy=[trusted]), "", **{"X-Forwarded-Proto": "https"})
    assert reply.json()["translatedFileUrl"].startswith(f"{scheme}://127.0.0.1:")


def test_slow_work_holds_up_only_its_own_lane_even_after_a_hang_up():
    threads, begun, gate = Threads(), [], threading.Event()

    def block():
        begun.append(True)
        gate.wait()

    async def flood_twice():
        for _ in range(2):
            flood = [asyncio.create_task(threads.run("flood", block)) for _ in range(100)]
            assert await threads.run("other", len, "abc") == 3
            for task in flood:
                task.cancel()
        gate.set()
        await threads.run("flood", len, "")

    asyncio.run(flood_twice())
    assert len(begun) == 2


@given(st.integers(1, 50), st.lists(st.tuples(st.floats(0, 100), st.integers(1, 200))))
def test_a_caller_who_waits_as_told_is_let_in_and_keeps_to_the_rate(amount, uses):
    now, spent = 0.0, 0
    allowance = Allowance(Rate(amount, "minute"), clock=lambda: now)
    for pause, cost in uses:
        now += pause
        now += allowance.seconds_to_wait()
        assert allowance.seconds_to_wait() == pytest.approx(0, abs=1e-6)
        assert spent < amount * (1 + now / 60)
        allowance.spend(cost)
        spent += cost


def test_the_metrics_name_no_key_to_a_stranger(serve):
    client, outside = serve(api_key=["hush"]), {"X-Forwarded-For": "203.0.113.9"}
    exported = client.get("/metrics", headers=outside).text
    assert "twinserve_healthy 1" in exported
    assert "api-key-1" not in exported
    for headers in ({}, outside | {"Authorization": "Bearer hush"}):
        assert "api-key-1" in client.get("/metrics", headers=headers).text


def test_keys_rotate_and_show_by_name(serve, tmp_path, caplog):
    caplog.set_level(logging.INFO, "twinserve")
    keys = tmp_path / "keys"
    keys.write_text("old hush-1\n")
    client = serve(api_key_file=keys, api_key=["hush-0"])
    assert [status_with(client, f"hush-{n}") for n in range(3)] == [200, 200, 401]
    keys.write_text("new hush-2\nidle hush-3\n")
    assert reload(client) == "ok"
    assert [status_with(client, f"hush-{n}") for n in range(3)] == [200, 401, 200]
    form = {"q": "Ein Hund läuft.", "api_key": "hush-2"}
    assert client.post("/libretranslate/detect", data=form).is_success

    wait_until(lambda: metric(client, "key_requests_total", key="new") == 2)
    exported = client.get("/metrics").text
    assert 'key_requests_total{key="idle"} 0' in exported
    assert 'key="old"' not in exported
    fields = [getattr(record, "fields", {}) for record in caplog.records]
    assert {entry.get("key") for entry in fields} == {None, "api-key-1", "old", "new"}
    assert "hush" not in exported + str(fields)


def test_a_flood_of_one_key_leaves_another_its_place(serve, models):
    client = serve(api_key=["flood", "other"], max_queued_requests=2)

    def post(key):
        return client.post("/generate", json=PROMPT, headers={"Authorization": f"Bearer {key}"})

    models.decoders["steering"].held = True
    with ThreadPoolExecutor() as pool:
        accepted = [pool.submit(post, "flood") for _ in range(2)]
        wait_until(lambda: metric(client, "num_requests_running") == 2)
        error_of(post("flood"), 429)
        accepted.append(pool.submit(post, "other"))
        wait_until(lambda: accepted[-1].done() or metric(client, "num_requests_running") == 3)
        models.decoders["steering"].held = False
    assert [future.result().status_code for future in accepted] == [200] * 3


def test_a_key_file_is_read_as_people_save_it(tmp_path):
    keys = tmp_path / "keys"
    keys.write_bytes("\ufeff# shop\r\n\r\n  obchod-č.1 \t a#b \r\nblog c # ours".encode())
    keyring = Keyring(Settings(api_key_file=keys))
    assert [keyring.caller_of(key).name for key in ("a#b", "c")] == ["obchod-č.1", "blog"]
    assert keyring.caller_of("") is None


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"# none\n", "has 0 keys"),
        (b"a b\nhush\n", "line 2, is not `name key`"),
        (b"a hush more", "line 1, is not `name key`"),
        (b"a hush requests=0/day", "line 1, is not `name key` with limits"),
        (b"a hush tokens=1/day tokens=2/hour", "line 1, is not `name key` with limits"),
        (b"a b\ntrial requests=60/minute", "line 2, is not `name key`"),
        (b"a b\nold #hush", "line 2, is not `name key`"),
        (b"a hush\nb hush", "line 2, repeats"),
        (b"a hush\na b", "line 2, repeats"),
        ("a hush".encode("utf-16"), "not in UTF-8"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_key_file_is_explained_and_not_quoted(tmp_path, content, says):
    keys = tmp_path / "keys"
    if content is not None:
        keys.write_bytes(content)
    with pytest.raises(LoadError, match=says) as raised:
        Keyring(Settings(api_key_file=keys))
    assert "hush" not in str(raised.value).replace(str(keys), "")
