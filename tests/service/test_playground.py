"""The playground in a real browser, at a phone's width."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from service.harness import metric, succeed, wait_until

MARKUP = "<img src=x> It's <b>good</b>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if (path := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """The page must fit the screen, raise nothing, and ask for nothing from elsewhere."""
    page = browser.new_page(
        viewport={"width": 360, "height": 740}, has_touch=True, permissions=["clipboard-read"]
    )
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


def run_curl(command, folder=None):
    return subprocess.check_output(command, shell=True, cwd=folder, stderr=subprocess.DEVNULL)


def test_generate_shows_both_texts_and_its_copied_command_is_what_was_sent(page, server):
    view = open_view(page, server.url, "Generate")
    view.get_by_label("Prompt").fill(MARKUP)
    view.get_by_label("sports").press("End")
    view.get_by_label("Tokens").fill("6")
    with page.expect_request("**/generate") as sent:
        view.get_by_label("Seed").press("Enter")
    expect(view.locator(".card .note")).to_contain_text(["sports", "sports"])
    assert all(text.startswith(MARKUP) for text in view.locator(".text").all_text_contents())

    view.get_by_label("Tokens").fill("9")
    view.locator("[type=submit]").press("Tab")
    page.keyboard.press("Enter")
    expect(view.get_by_role("button", name="Copied")).to_be_focused()
    copied = page.evaluate("navigator.clipboard.readText()")
    body = sent.value.post_data_json
    assert json.loads(shlex.split(copied)[-1]) == body
    assert (body["attributes"]["sports"], body["max_tokens"]) == (2, 6)
    assert f'"seed":{body["seed"]}'.encode() in run_curl(copied)


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_stopping_keeps_the_text_and_frees_the_server(page, serve, models, by):
    client, decoder = serve(), models.decoders["steering"]
    decoder.steps_left = 4
    view = open_view(page, client.base_url, "Generate")
    view.get_by_label("Prompt").fill("The lake")
    view.get_by_label("Seed").fill("1")
    view.get_by_role("button", name="Generate").click()
    text = view.locator(".text").first
    expect(text).to_have_text(re.compile(r"The lake.*\w"))
    if by == "mouse":
        view.get_by_role("button", name="Stop").click()
    else:
        page.keyboard.press("Escape")
    expect(view.get_by_role("status")).to_have_text("Stopped.")
    expect(text).to_have_text(re.compile(r"The lake.*\w"))
    expect(view.get_by_role("button", name="Generate")).to_be_focused()
    expect(view.locator(".error")).to_be_empty()
    wait_until(lambda: metric(client, "requests_total", outcome="cancelled") == 2)


def test_translate_plays_the_rounds_and_its_curl_command_works(page, server):
    view = open_view(page, server.url, "Translate")
    view.get_by_label("Text").fill(f"A black dog runs on the beach with two children. {MARKUP}")
    view.get_by_label("Glossary").fill("de: dog = Vierbeiner\nde: zebra = Zebra")
    view.get_by_label("Glossary").press("Control+Enter")
    [result] = json.loads(run_curl(view.locator(".curl").text_content()))["results"]
    expect(view).to_have_attribute("aria-busy", "false")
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
        ({"a.md": "a" * 6_000_000}, "Split the file"),
        ({"a.md": "A dog.", "b.md": "A cat."}, "one file at a time"),
    ]:
        drop(page, **files)
        expect(view.get_by_role("alert")).to_contain_text(says)
        expect(view.get_by_role("link")).to_have_count(0)


def test_score_shows_each_words_own_effect(page, server, client):
    view, text = open_view(page, server.url, "Score"), f"An unbelievably wonderful goal {MARKUP}"
    view.get_by_label("Text").fill(text)
    submit(view)
    view.get_by_label("Shade by").select_option("sports")
    words = view.locator(".word span").all_text_contents()
    points = [int(p.replace("−", "-")) for p in view.locator(".word small").all_text_contents()]
    assert words == text.split()
    result, opening = succeed(client, "/score", text=[text, "The"], tokens=True)["results"]
    change = result["tokens"][-1]["attributes"]["sports"] - opening["attributes"]["sports"]
    assert sum(points) == pytest.approx(100 * change, abs=2)
    assert view.locator(".word.down").count() == sum(point < 0 for point in points)
    expect(view.locator(".legend")).to_have_text(["more sports", "less sports"])
    expect(view.locator(".note").first).to_contain_text("average")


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
        expect(view.locator("[lang]")).to_have_count(0)
    expect(view.get_by_label("Tokens")).to_be_focused()


def test_the_reference_needs_no_other_host(page, server):
    page.set_viewport_size({"width": 1000, "height": 740})
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/generate/parallel")).to_be_visible()
