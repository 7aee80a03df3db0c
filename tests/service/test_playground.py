"""The playground in a real browser, at a phone's size and at a small laptop's."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import tiny_translators
from service.harness import metric, serve_in_thread, succeed, wait_until
from service.test_chat import TEMPLATE, with_template
from twinserve.service import load_models

MARKUP = "<img src=x> It's <b>good</b>"
PHONE, LAPTOP = {"width": 360, "height": 720}, {"width": 1366, "height": 625}
on_both_screens = pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if (path := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def screen():
    return PHONE


@pytest.fixture
def page(browser, screen):
    """The page must fit the screen, raise nothing, and ask for nothing from elsewhere."""
    page = browser.new_page(viewport=screen, has_touch=True, permissions=["clipboard-read"])
    errors, urls = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.locator("main img, main b").count() == 0
    page.close()
    assert errors == []
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)


def open_view(page, url, name):
    page.goto(str(url))
    page.get_by_role("link", name=name).press("Enter")
    return page.get_by_role("form", name=name)


def submit(view):
    view.locator("[type=submit]").tap()
    expect(view).to_have_attribute("aria-busy", "false")


def expect_seen(locator):
    """It is on the screen, with nothing over its first line or its last."""
    expect(locator).to_be_in_viewport(ratio=0.99)
    assert locator.evaluate("""part => {
        const { left, top, bottom } = part.getBoundingClientRect();
        const isOwn = (y) => part.contains(document.elementFromPoint(left + 5, y));
        return isOwn(top + 5) && isOwn(bottom - 5);
    }""")


def run_curl(command, folder=None):
    return subprocess.check_output(command, shell=True, cwd=folder, stderr=subprocess.DEVNULL)


@on_both_screens
def test_each_view_puts_its_result_and_its_message_in_view(page, server):
    for name, field, wrong in [
        ("Generate", "Tokens", "5000"),
        ("Translate", "Glossary", "dog"),
        ("Score", "Text", " "),
    ]:
        view = open_view(page, server.url, name)
        if name == "Generate":
            view.get_by_label(field).fill("6")
        expect_seen(view.locator("[type=submit]"))
        submit(view)
        expect_seen(view.locator(".text").first)
        view.get_by_label(field).fill(wrong)
        page.keyboard.press("Control+Enter")
        expect_seen(view.get_by_role("alert"))
        expect_seen(view.get_by_label(field))
        expect(view.get_by_label(field)).to_be_focused()


def test_generate_shows_both_texts_and_its_copied_command_is_what_was_sent(page, server):
    view = open_view(page, server.url, "Generate")
    view.get_by_label("Prompt").fill(MARKUP)
    view.get_by_label("sports").press("End")
    view.get_by_label("Banned").fill("space; outer rim, NASA")
    view.get_by_label("Tokens").fill("6")
    with page.expect_request("**/generate") as sent:
        view.get_by_label("Seed").press("Enter")
    expect(view.locator(".card .note")).to_contain_text(["sports", "sports"])
    assert all(text.startswith(MARKUP) for text in view.locator(".text").all_text_contents())

    view.get_by_label("Tokens").fill("9")
    view.get_by_role("button", name="Copy: curl").press("Enter")
    expect(view.get_by_role("button", name="Copied")).to_be_focused()
    copied = page.evaluate("navigator.clipboard.readText()")
    body = sent.value.post_data_json
    assert json.loads(shlex.split(copied)[-1]) == body
    assert (body["attributes"]["sports"], body["max_tokens"]) == (2, 6)
    assert body["banned_words"] == ["space", "outer rim", "NASA"]
    expect(view.get_by_role("heading", name="Plain")).to_contain_text("no banned words")
    assert f'"seed":{body["seed"]}'.encode() in run_curl(copied)


@pytest.mark.parametrize(("by", "screen"), [("mouse", PHONE), ("keyboard", LAPTOP)])
def test_stopping_keeps_the_text_and_frees_the_server(page, serve, models, by):
    client, decoder = serve(), models.decoders["steering"]
    decoder.steps_left = 4
    view = open_view(page, client.base_url, "Generate")
    view.get_by_label("Prompt").fill("The lake")
    view.get_by_label("Seed").fill("1")
    place = view.get_by_role("button", name="Generate").bounding_box()
    view.get_by_role("button", name="Generate").click()
    text = view.locator(".text").first
    expect(text).to_have_text(re.compile(r"The lake.*\w"))
    assert view.get_by_role("button", name="Generate").bounding_box() == place
    if by == "mouse":
        view.get_by_role("button", name="Stop").click()
    else:
        page.keyboard.press("Escape")
    expect(view.get_by_role("status")).to_have_text("Stopped.")
    expect(text).to_have_text(re.compile(r"The lake.*\w"))
    expect(view.get_by_role("button", name="Generate")).to_be_focused()
    expect(view.locator(".error")).to_be_empty()
    wait_until(lambda: metric(client, "requests_total", outcome="cancelled") == 2)


def test_a_cut_stream_is_explained_and_keeps_its_text(page, serve, models):
    client, models.decoders["steering"].steps_left = serve(), 4
    view = open_view(page, client.base_url, "Generate")
    view.locator("[type=submit]").tap()
    expect(view.locator(".text")).to_have_text([re.compile(r"began when.*\w")] * 2)
    for connection in list(client.server.server_state.connections):
        connection.loop.call_soon_threadsafe(connection.transport.abort)
    expect(view.get_by_role("alert")).to_contain_text("The connection broke")
    expect_seen(view.get_by_role("alert"))
    expect(view.locator(".text").first).to_contain_text("began when ")


def test_the_keyboard_chooses_targets_and_copies_a_translation(page, server):
    view = open_view(page, server.url, "Translate")
    for language in ("German", "Czech"):
        view.get_by_role("checkbox", name=language).press("Space")
    page.keyboard.press("Control+Enter")
    expect(view).to_have_attribute("aria-busy", "false")
    expect(view.locator(".card h2")).to_have_text(["French"])
    view.get_by_label("Insertion round").press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("navigator.clipboard.readText()") == view.locator(".text").text_content()
    view.get_by_role("checkbox", name="French").press("Space")
    submit(view)
    expect(view.get_by_role("alert")).to_contain_text("in English already")


def test_translate_plays_the_rounds_and_its_curl_command_works(page, server):
    view = open_view(page, server.url, "Translate")
    view.get_by_label("Text").fill(f"A black dog runs on the beach with two children. {MARKUP}")
    view.get_by_label("Glossary").fill("de: dog = Vierbeiner\nde: zebra = Zebra")
    view.get_by_label("Glossary").press("Control+Enter")
    expect(view).to_have_attribute("aria-busy", "false")
    [result] = json.loads(run_curl(view.locator(".curl").text_content()))["results"]
    expect(view.locator(".text")).to_have_text([t["text"] for t in result["translations"].values()])
    expect(view.locator("[lang=de]")).to_contain_text("Vierbeiner")
    expect(view.get_by_role("listitem").filter(has_text="zebra")).not_to_have_count(0)

    slider, place = view.get_by_label("Insertion round"), "e => e.offsetTop"
    before = slider.evaluate(place)
    slider.press("Home")
    expect(view.locator(".text")).to_have_text(list(result["trace"][0].values()))
    assert slider.evaluate(place) == before

    view.get_by_label("Glossary").fill("dog")
    submit(view)
    expect(view.get_by_role("alert")).to_contain_text("in the form")
    expect(view.locator(".curl")).to_be_hidden()


def drop(page, **files):
    make = """files => {
        const carried = new DataTransfer();
        for (const [name, text] of Object.entries(files)) carried.items.add(new File([text], name));
        return carried;
    }"""
    page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(make, files)})


def test_a_dropped_file_comes_back_in_each_language(page, server, tmp_path):
    (source := tmp_path / "it's; app.json").write_text(json.dumps({"a": "The dog sees {name}."}))
    open_view(page, server.url, "Score").wait_for()
    drop(page, **{source.name: source.read_text()})
    view = page.get_by_role("form", name="Files")
    expect(view.get_by_role("status")).to_have_text("From English.")
    expect(view.get_by_role("link")).to_have_count(3)
    with page.expect_download() as download:
        view.get_by_role("link").first.press("Enter")
    saved = download.value.path().read_text()
    assert "{name}" in json.loads(saved)["a"] != "The dog sees {name}."
    command = view.locator(".curl").text_content().splitlines()[0]
    assert json.loads(run_curl(command, tmp_path))["text"] == saved

    for files, says in [
        ({"a.pdf": "%PDF"}, "a.pdf"),
        ({"a.json": "{\n["}, "line 2"),
        ({"source.json": "{\n["}, re.compile(r"^source\.json")),
        ({"a.txt": "\0\1\2\0\0\3"}, re.compile(r"^a\.txt(?!.*--)")),
        ({"a.md": "a" * 6_000_000}, "Split the file"),
        ({"a.md": "A dog.", "b.md": "A cat."}, "one file at a time"),
    ]:
        drop(page, **files)
        expect(view.get_by_role("alert")).to_contain_text(says)
        expect_seen(view.get_by_role("alert"))
    expect(view.get_by_role("link")).to_have_count(0)


@on_both_screens
def test_a_german_file_that_is_mended_on_disk_comes_back_in_english(page, server, tmp_path):
    (source := tmp_path / "app.json").write_text("{")
    view = open_view(page, server.url, "Files")
    view.get_by_label("File", exact=True).set_input_files(source)
    submit(view)
    source.write_text('{"a": "Der Hund läuft mit den Kindern über die Wiese."}')
    os.utime(source, (0, 0))
    with page.expect_file_chooser() as asked:
        submit(view)
    expect(view.get_by_role("alert")).to_contain_text("has changed")
    asked.value.set_files(source)
    expect(view.get_by_role("status")).to_have_text("From German.")
    expect(view.locator(".card h2")).to_have_text(["English", "French", "Czech"])
    expect_seen(view.get_by_role("link").first)


def test_every_finding_is_shown_and_in_the_report(page, server):
    view = open_view(page, server.url, "Files")
    view.get_by_label("From").select_option("en")
    for language in ("French", "Czech"):
        view.get_by_role("checkbox", name=language).uncheck()
    with page.expect_response("**/translate/file") as answered:
        drop(page, **{"a.json": json.dumps({f"k{n}": "Собака бежит по пляжу." for n in range(66)})})
    count = len(answered.value.json()["findings"])
    view.get_by_text(f"{count} to review").press("Enter")
    expect(view.get_by_role("listitem")).to_have_count(count)
    with page.expect_download() as download:
        view.get_by_role("link", name="report").press("Enter")
    assert len(download.value.path().read_text().splitlines()) == count > 50


def test_score_shows_each_words_own_effect(page, server, client):
    view, text = open_view(page, server.url, "Score"), f"An unbelievably wonderful goal {MARKUP}"
    view.get_by_label("Text").fill(text)
    submit(view)
    view.get_by_label("Shade by").select_option("sports")
    words = view.locator(".word span").all_text_contents()
    effects = [float(e.replace("−", "-")) for e in view.locator(".word small").all_text_contents()]
    [result] = succeed(client, "/score", text=text, words=True)["results"]
    assert words == [word["text"] for word in result["words"]]
    assert effects == pytest.approx([w["attributes"]["sports"] for w in result["words"]], abs=0.06)
    expect(view.locator(".legend")).to_have_text(["more sports", "less sports"])

    for about, shaded_by in (("football", "about:football"), ("", "positive")):
        view.get_by_role("textbox", name="About").fill(about)
        submit(view)
        expect(view.get_by_label("Shade by")).to_have_value(shaded_by)


def test_chat_keeps_its_history_on_a_server_that_only_generates(page, tiny_llama, tmp_path):
    folder = with_template(tiny_llama, tmp_path, TEMPLATE)
    with serve_in_thread(load_models, only="generation", model=folder, device="cpu") as client:
        view = open_view(page, client.base_url, "Chat")
        expect(page.get_by_role("link")).to_have_text(["Generate", "Chat", "Score", "API"])
        view.get_by_label("Tokens").fill("5")
        view.get_by_label("Seed").fill("1")
        for message in ("the day was good", MARKUP):
            view.get_by_label("Message").fill(message)
            with page.expect_request("**/generate") as sent:
                page.keyboard.press("Enter")
            expect(view).to_have_attribute("aria-busy", "false")
            expect_seen(view.locator(".card").last)
        *said, _ = view.locator(".text").all_text_contents()
        assert [each["content"] for each in sent.value.post_data_json["messages"]] == said
        assert said[::2] == ["the day was good", MARKUP]
        expect(view.get_by_label("Message")).to_be_empty()
        view.get_by_role("button", name="New chat").press("Enter")
        expect(view.locator(".card")).to_have_count(0)


def test_a_translator_of_many_languages_offers_them_in_a_list(page, tmp_path):
    names = [str(tiny_translators.m2m100(tmp_path / "m2m"))]
    with (
        tiny_translators.cache_in(tmp_path),
        serve_in_thread(load_models, only="translation", translator=names, device="cpu") as client,
    ):
        page.goto(str(client.base_url))
        view = page.get_by_role("form", name="Translate")
        view.get_by_label("From").select_option("en")
        submit(view)
        expect(view.get_by_role("alert")).to_contain_text("Tick a language")
        view.get_by_label("Another language").select_option(label="Polish")
        expect(view.get_by_role("checkbox", name="Polish")).to_be_checked()
        submit(view)
        expect(view.locator(".card h2")).to_have_text(["Polish"])


def test_messages_use_the_pages_own_labels(page, serve):
    url = serve(api_key=["key"], max_request_tokens=40).base_url
    for name, field, value, says in [
        ("Translate", "Text", " ", "Type some words to translate.$"),
        ("Translate", "Text", "A dog.", "Enter it under “API key”.$"),
        ("Translate", "Text", "Собака бежит по пляжу.", "“From”"),
        ("Translate", "Text", "A dog runs on the beach. " * 9, "ask for less.$"),
        ("Generate", "Tokens", "1023", "“Tokens” is 1023.*lower “Tokens”.$"),
    ]:
        view = open_view(page, url, name)
        page.get_by_label("API key").fill("" if "API key" in says else "key")
        view.get_by_label(field).fill(value)
        submit(view)
        expect(view.get_by_role("alert")).to_have_text(re.compile(says))
        expect_seen(view.get_by_role("alert"))
        expect(view.locator("[lang]")).to_have_count(0)
    expect(view.get_by_label("Tokens")).to_be_focused()


def test_the_reference_needs_no_other_host(page, server):
    page.set_viewport_size({"width": 1000, "height": 740})
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/generate/parallel")).to_be_visible()


def test_translate_and_files_ask_for_a_form_of_address(page, server):
    view = open_view(page, server.url, "Translate")
    view.get_by_label("Text").fill("Do you have a dog?")
    view.get_by_label("Address the reader").select_option("informal")
    submit(view)
    expect(view.locator("[lang=de]")).to_contain_text("Hast du")
    view = open_view(page, server.url, "Files")
    view.get_by_label("Address the reader").select_option("informal")
    drop(page, **{"en.json": '{"a": "Do you have a black dog?"}'})
    expect(view.locator(".preview").first).to_contain_text("Hast du")
