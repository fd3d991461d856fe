import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scenes import scribbled, stage

MARKUP = "<img src=x onerror=alert(1)>.png"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, web):
    """The page, open on its example. Afterwards: it asked no one else for anything, and nothing went wrong in it."""
    asked, faults = [], []
    with browser.new_context(viewport={"width": 1100, "height": 760}) as context:
        context.on("request", lambda request: asked.append(request.url))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(web.site.url)
        expect(page.get_by_role("status")).to_contain_text("was repainted")
        yield page
    assert asked and all(url.startswith(f"{web.site.url}/") for url in asked)
    assert not faults


def choose_file(page, path, name=None):
    page.set_input_files("#file", {"name": name or path.name, "mimeType": "", "buffer": path.read_bytes()})
    expect(page.locator("#name")).to_have_text(name or path.name)


def download(page, what, path):
    with page.expect_download() as started:
        page.get_by_role("link", name=f"Download the {what}").click()
    started.value.save_as(path)
    return path


def drag(page, width, *points):
    """Through these pixels of a picture this wide."""
    box = page.locator("#frame").bounding_box()
    for number, point in enumerate(points):
        page.mouse.move(*((np.array(point) + 0.5) * box["width"] / width + (box["x"], box["y"])).tolist())
        if not number:
            page.mouse.down()
    page.mouse.up()


def test_upload_mend_brush_mend_download(page, web, cli, tmp_path):
    expect(page.get_by_text("The fill is invented.")).to_be_visible()
    photo = tmp_path / "two.png"
    Image.fromarray(stage((scribbled(), 20, 40), (scribbled(), 300, 60))).save(photo)
    choose_file(page, photo, MARKUP)
    expect(page.get_by_role("status")).to_contain_text("2 faces")
    assert cli("restore", photo, "--save-mask")[0] == 0
    first = download(page, "mended photo", tmp_path / "first.png").read_bytes()
    assert first == (tmp_path / "two.mended.png").read_bytes()
    found = np.array(Image.open(tmp_path / "two.mended.mask.png"))

    page.get_by_role("radio", name="Brush").check()
    drag(page, 560, (110, 100), (170, 100))
    drag(page, 560, (30, 330), (90, 330))
    page.keyboard.press("Control+z")
    page.keyboard.press("e")
    drag(page, 560, (140, 147))
    expect(page.get_by_role("link")).to_have_count(0)  # the old result no longer matches the mask
    page.get_by_role("button", name="Mend again").click()
    brushed = download(page, "mask", tmp_path / "brushed.png")
    mask = np.array(Image.open(brushed))
    assert mask[96:105, 110:171].all() and not found[100, 140] and not mask[300:].any()
    assert found[147, 140] and not mask[147, 140] and (mask == found)[:, 280:].all()
    assert cli("restore", photo, "--mask", brushed, "-o", "again.png")[0] == 0
    second = download(page, "mended photo", tmp_path / "second.png").read_bytes()
    assert first != second == (tmp_path / "again.png").read_bytes()

    page.get_by_role("radio", name="Faces").check()
    drag(page, 560, (420, 170))
    expect(page.get_by_label("Face 1")).not_to_be_checked()
    alone = np.array(Image.open(download(page, "mask", tmp_path / "alone.png")))
    assert (alone == mask)[:, :280].all() and found[:, 280:].any() and not alone[:, 280:].any()

    page.set_input_files("#file", {"name": f"{MARKUP}.txt", "mimeType": "", "buffer": b"x"})
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}.txt: the name of a photo or video ends in")
    page.get_by_role("button", name="Delete the upload").click()
    web.until(lambda: not web.held())


def test_a_video_is_tracked_played_and_cancelled(page, web, clip, endless, tmp_path):
    choose_file(page, clip)
    assert len(download(page, "table", tmp_path / "points.csv").read_text().splitlines()) == 7
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#time")).not_to_have_text("0.00 s")
    held = len(web.held())

    page.get_by_role("radio", name="Deblur").check()
    expect(page.get_by_role("status")).to_contain_text("of 6000")
    page.get_by_role("button", name="Cancel").click()
    web.until(lambda: len(web.held()) <= held)
    page.goto("about:blank")
    web.until(lambda: not web.held())
