"""The real command, in a real browser that can reach nothing but loopback."""

import json
import lzma
import os
import shutil
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from loadstone import Audio, ClassLabel, Dataset, Features, Image, Value
from tests.support.media import picture, wav, write_files
from tests.support.server import Server
from tests.support.specs import write_spec
from tests.support.viewer import serving

MARKUP = "\"'><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>{{ 7 * 7 }}"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium: run `make browser`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """Another site, which is also the mirror."""
    with Server(tmp_path_factory.mktemp("elsewhere")) as server:
        for language, line in ("af", "goeie môre"), ("ar", "صباح الخير"):
            lines = "".join(f"{line} {number}\n" for number in range(300)).encode()
            write_files(server.folder, {f"data.statmt.org/cc-100/{language}.txt.xz": lzma.compress(lines)})
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, elsewhere):
    folder = tmp_path_factory.mktemp("site")
    row = {"tokens": ["in", "Rome"], "ner_tags": ["O", "B-LOC"], "translation": {"ar": "مرحبا", "en": "Hello"}}
    body = f"""
        description: {json.dumps(MARKUP)}
        license: {json.dumps(MARKUP)}
        citation: {json.dumps(MARKUP)}
        homepage: "javascript:window.ran=1"
        builder: json
        files: {{train: rows.jsonl}}
        features:
          tokens: {{list: string}}
          ner_tags: {{list: {{label: [O, B-LOC]}}}}
          translation: {{translation: [ar, en]}}
    """
    write_spec(folder, body, {"rows.jsonl": json.dumps(row)})
    svg = f"<svg xmlns='http://www.w3.org/2000/svg'><image href='{elsewhere.url('svg')}'/></svg>".encode()
    rows = [
        {"image": picture(0), "sound": wav(range(4000)), MARKUP: MARKUP, "label": 0},
        {
            "image": {"bytes": svg, "path": elsewhere.url("a.png")},
            "sound": None,
            MARKUP: elsewhere.url("b.png"),
            "label": 0,
        },
    ]
    features = Features(
        {"image": Image(), "sound": Audio(), MARKUP: Value("string"), "label": ClassLabel(names=[MARKUP])}
    )
    Dataset.from_list(rows, features=features).save_to_disk(folder / "odd")
    settings = {"CACHE": folder / "cache", "PATH": folder, "MIRROR": elsewhere.url(), "OFFLINE": 1}
    with serving(folder / "odd", **{f"LOADSTONE_{name}": value for name, value in settings.items()}) as url:
        yield url


@pytest.fixture
def page(browser, site):
    """It must ask no other site, and break no rule of its own policy."""
    root, urls, faults = urljoin(site, "/"), [], []
    with browser.new_context(base_url=root, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert [url for url in urls if not url.startswith((root, "data:"))] + faults == []


def settle(page):
    expect(page.locator("main")).not_to_have_attribute("data-busy", "")


def test_from_the_catalog_to_filtered_and_sorted_rows(page):
    page.goto("/")
    page.get_by_label("Search the catalog").press_sequentially("kitchenware")
    expect(page.locator(".cards h3")).to_have_count(1)
    page.locator(".cards a").click()
    page.get_by_label("Copy the code").click()
    expect(page.get_by_label("Copy the code")).to_have_text("Copied")
    exec(page.evaluate("navigator.clipboard.readText()"), names := {})
    demo = names["dataset"]

    page.locator("a.class", has_text="positive").click()
    expect(page.locator(".chips")).to_contain_text("label is positive")
    settle(page)
    page.get_by_label("Search the rows").fill("THE")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=THE*")
    page.locator("a.name", has_text="text").click()
    expect(page.locator("[aria-sort=ascending]")).to_be_visible()
    positive = demo.features["label"].str2int("positive")
    expected = sorted(row["text"] for row in demo if row["label"] == positive and "the" in row["text"].lower())
    column = demo.column_names.index("text") + 1
    expect(page.locator(f"tbody td:nth-of-type({column})")).to_have_text(expected[:25])


def test_a_preview_a_language_and_a_download(page):
    page.goto("/datasets/cc100")
    expect(page.locator("tbody tr").first).to_contain_text("goeie môre 0")
    page.get_by_label("language").select_option("ar")
    expect(page.get_by_text("صباح الخير 0")).to_have_css("direction", "rtl")
    expect(page.locator(".count")).to_contain_text("of 100 rows")
    page.get_by_role("button", name="Download all").click()
    expect(page.locator(".count")).to_contain_text("of 300 rows")
    settle(page)
    page.get_by_role("textbox", name="Page").fill("12")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr").last).to_contain_text("صباح الخير 299")


def test_tags_lie_over_tokens_and_translations_side_by_side(page):
    page.goto("/datasets/toy")
    settle(page)
    tag, pair = (page.locator(each).last.bounding_box() for each in ("rt", "ruby"))
    assert page.locator("ruby").last.text_content() == "RomeB-LOC"
    assert tag["y"] + tag["height"] < pair["y"] + pair["height"] * 0.6
    arabic, english = (page.locator(f"p[lang={each}]").bounding_box() for each in ("ar", "en"))
    assert arabic["x"] + arabic["width"] <= english["x"]
    assert arabic["y"] == english["y"]
    expect(page.locator("p[lang=ar]")).to_have_css("direction", "rtl")


def test_images_show_and_sounds_play(page, site):
    page.goto(site)
    expect(page.locator("tbody img").first).to_have_js_property("naturalWidth", 6)
    expect(page.locator("audio")).to_have_js_property("duration", 0.5)


def test_data_is_text(page, site, elsewhere):
    for url in "/", "/datasets/toy", f"{site}?q={MARKUP}", f"{site}?sort={MARKUP}x", f"{site}?row=0", site:
        page.goto(url)
        settle(page)
        assert page.evaluate("window.ran") is None
        assert page.locator("body script, [onerror], [href^=javascript]").count() == 0
        assert "<script>window.ran = 1</script>" in page.locator("main").text_content()
    page.locator("a.class").click()
    expect(page.locator(".count")).to_contain_text("2 matching rows")
    assert [request.path for request in elsewhere.requests if "cc-100" not in request.path] == []


def test_another_site_cannot_start_a_download(browser, site, elsewhere):
    form = f"<form method=post action='{urljoin(site, '/datasets/cc100?config=af')}'><button>Go</button></form>"
    write_files(elsewhere.folder, {"cc-100.html": f"<!doctype html><link rel=icon href='data:,'>{form}"})
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(elsewhere.url("cc-100.html"))
        page.get_by_role("button").click()
        expect(page.locator("body")).to_have_text("The viewer answers only its own pages.")


def test_a_narrow_dark_page(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for url in "/", "/datasets/toy", "/datasets/timit_asr", "/datasets/cc100", "/datasets/toy?row=0":
        page.goto(url)
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 23)")
