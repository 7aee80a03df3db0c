"""The playground in a real browser."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from service.harness import succeed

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
    """A phone's screen. The page must raise nothing, and ask for nothing from elsewhere."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    errors, urls = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("main img, main b").count() == 0
    page.close()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def open_view(page, url, name):
    page.goto(str(url))
    page.get_by_role("link", name=name).press("Enter")
    return page.get_by_role("form", name=name)


def test_generate_shows_steered_and_plain_text(page, server, client):
    view = open_view(page, server.url, "Generate")
    view.get_by_label("Prompt").fill(MARKUP)
    view.get_by_label("sports").press("End")
    view.get_by_label("Tokens").fill("6")
    view.get_by_label("Seed").fill("7")
    view.get_by_label("Seed").press("Enter")
    expect(view.locator(".card .note")).to_contain_text(["sports", "sports"])
    steered, plain = view.locator(".text").all_text_contents()
    assert steered.startswith(MARKUP)
    assert plain.startswith(MARKUP)
    assert steered != plain
    assert '"sports":2' in view.locator(".curl").text_content()


def test_translate_plays_the_rounds_and_its_curl_command_works(page, server):
    view = open_view(page, server.url, "Translate")
    view.get_by_label("Text").fill(f"A dog runs. {MARKUP}")
    view.get_by_label("Glossary").fill("de: dog = Vierbeiner")
    view.get_by_label("Glossary").press("Control+Enter")
    command = view.locator(".curl").text_content()
    [result] = json.loads(subprocess.check_output(f"{command} -s", shell=True))["results"]
    expect(view).to_have_attribute("aria-busy", "false")
    expect(view.locator(".text")).to_have_text([t["text"] for t in result["translations"].values()])
    expect(view.locator("[lang=de]")).to_contain_text("Vierbeiner")
    view.get_by_label("Insertion round").press("Home")
    expect(view.locator(".text")).to_have_text(list(result["trace"][0].values()))


def test_score_shades_each_token(page, server, client):
    view = open_view(page, server.url, "Score")
    view.get_by_label("Text").fill(MARKUP)
    view.get_by_role("button").click()
    expect(view.locator(".text")).to_have_text(MARKUP)
    view.get_by_label("Shade by").select_option("sports")
    [result] = succeed(client, "/score", text=MARKUP, tokens=True)["results"]
    shades = view.locator(".token").evaluate_all(
        "all => all.map(e => +e.style.getPropertyValue('--shade'))"
    )
    assert shades == pytest.approx([token["attributes"]["sports"] for token in result["tokens"]])


def test_errors_are_shown_and_a_key_can_be_given(page, serve):
    view = open_view(page, serve(api_key=["key"]).base_url, "Score")
    view.get_by_role("button").click()
    expect(view.get_by_role("alert")).to_contain_text("API key is missing")
    page.get_by_label("API key").fill("key")
    view.get_by_role("button").click()
    expect(view.locator(".card")).to_contain_text("perplexity")
    expect(view.locator(".error")).to_be_empty()
