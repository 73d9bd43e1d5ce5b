"""The pages, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline.report.page import Page, Table
from tests.conftest import missing

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on(
        "console",
        lambda message: (
            message.type == "error" and "ERR_FILE_NOT_FOUND" not in message.text and faults.append(message.text)
        ),
    )
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    page.close()
    assert faults == []


def test_a_click_or_a_key_plays_the_segment_and_stops_at_its_end(visit, trained):
    page = visit(trained.results / "report.html")
    expect(page.locator(".headlines")).to_contain_text("activitynet protocol")
    for index, press, (start, end) in ((0, "click", (2.56, 5.12)), (1, "key", (3.2, 5.76))):
        card = page.locator(".card").nth(index)
        segment, video = card.locator(".truth .segment"), card.locator("video").element_handle()
        page.wait_for_function("video => video.readyState > 0", arg=video)
        video.evaluate("video => video.addEventListener('seeking', () => { video.sought = video.currentTime; })")
        segment.click() if press == "click" else segment.press("Enter")
        page.wait_for_function(f"video => video.paused && video.currentTime >= {end}", arg=video)
        assert video.evaluate("video => video.sought") == pytest.approx(start, abs=0.05)
        assert video.evaluate("video => video.currentTime") < end + 1


def test_thumbnails_stand_in_for_a_video_that_is_not_there(visit, trained, tmp_path):
    page = visit(tmp_path / shutil.copy(trained.results / "report.html", tmp_path))
    expect(page.locator(".strip img").first).to_be_visible()
    assert page.locator(".strip img").first.evaluate("image => image.naturalWidth") > 500
    expect(page.locator("video").first).to_be_hidden()


def test_light_and_dark(visit, trained):
    page, colours = visit(trained.results / "report.html"), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def video(name, label, confidence, verdict):
    timing = {"duration": 10, "firstPoint": 0.5, "pointStep": 1, "previewSeconds": 10, "source": None, "preview": None}
    return timing | {
        "name": name,
        "tags": [label],
        "curves": [[label, "AP8A"]],
        "likeliest": [label, 0.9],
        "detections": [[label, 1, 3, confidence, verdict]],
        "truth": [[label, 1, 3, confidence if verdict == "correct" else -1]],
    }


def test_threshold_filter_order_and_errors(visit, tmp_path):
    videos = [video(f"v{n:04}", "a", 0.6, "correct") for n in range(2499)] + [video("worst", "b", 0.9, "background")]
    Page("Title", "", classes=["a", "b"], videos=videos).write(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    expect(page.locator("#count")).to_have_text("2500 detections in 2500 of 2500 videos")
    expect(page.locator(".card")).to_have_count(12)
    page.select_option("#order", "worst")
    expect(page.locator(".card h3").first).to_have_text("worst")
    page.fill("#threshold", "0.7")
    expect(page.locator(".detections .segment")).to_have_count(1)
    expect(page.locator("#errors td:nth-child(2)")).to_have_text(["0", "0", "0", "0", "1", "2500"])
    page.click("#more")
    expect(page.locator(".card")).to_have_count(24)
    page.select_option("#class", "b")
    expect(page.locator(".card")).to_have_count(1)


def test_labels_and_names_stay_text(visit, tmp_path):
    text = '</script><img src=x onerror="throw 1">{{7*7}}\'&amp;'
    videos = [video(text, text, 0.9, "correct")]
    Page(text, text, notes=[text], tables=[Table(text, [[text], [text]])], classes=[text], videos=videos).write(
        tmp_path / "page.html"
    )
    page = visit(tmp_path / "page.html")
    for selector in ("h1", ".card h3", ".note", ".card .legend span", "#class option:last-child", "tbody th >> nth=0"):
        expect(page.locator(selector)).to_have_text(text)
    expect(page.locator("img")).to_have_count(0)
