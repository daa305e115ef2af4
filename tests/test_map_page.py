# SPDX-License-Identifier: GPL-3.0-or-later
"""The map in a real browser, which can reach nothing but loopback."""

import shutil

import pytest
from gnuradio import resdoa
from gnuradio.resdoa.outputs import live_bearings
from gnuradio.resdoa.outputs.hunt_files import save_hunt
from gnuradio.resdoa.outputs.map_http import MapServer
from gnuradio.resdoa.outputs.station import Station
from hunts import CIRCLE, NAME, drive
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(live_bearings, "FRESH_SECONDS", 300)
    server = MapServer("", 0, Station(NAME), resdoa.parse_array(CIRCLE), 1e6)
    yield server
    server.stop()


def visit(browser, url, width=1200, height=700):
    """The page, and the requests that it would have sent to other hosts. Those are stopped here."""
    page, outside, errors = browser.new_page(viewport={"width": width, "height": height}), [], []
    page.route("https://**", lambda route: (outside.append(route.request.url), route.fulfill(status=204)))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    return page, outside, errors


@pytest.mark.parametrize("size", [(360, 700), (1200, 700)], ids=["phone", "desktop"])
def test_a_hunt_from_nothing_to_a_fix(browser, server, size):
    page, outside, errors = visit(browser, f"http://127.0.0.1:{server.port}/", *size)
    expect(page.locator("#status")).to_contain_text("no position")
    reports = drive(1500 + 900j)
    server.take(reports[:3])
    expect(page.locator("#fixes")).to_contain_text("No range yet")
    server.take(drive(-300 - 600j, frequency=433.5e6)[:200])
    server.take(reports[3:])
    expect(page.locator("#fixes strong")).to_contain_text("1.7 km at 5")
    expect(page.locator(".leaflet-tooltip")).to_have_text(NAME)
    for part in ("#map .number", "#map .arrow", ".leaflet-image-layer", "#dial .needle >> nth=0", "#fixes strong"):
        expect(page.locator(part)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    page.get_by_role("button", name="433.5000 MHz").click()
    expect(page.locator("#fixes strong")).to_contain_text(" m at 21")
    server.stop()
    expect(page.locator("#status")).to_contain_text("No contact")
    assert not outside and not errors
    page.close()


def test_the_saved_page_stands_alone_and_asks_for_tiles_only_when_told(browser, server, tmp_path):
    server.take(drive(1500 + 900j))
    save_hunt(server.hunt, tmp_path / "map.html")
    server.stop()
    page, outside, errors = visit(browser, (tmp_path / "map.html").as_uri())
    expect(page.locator("#fixes strong")).to_contain_text("1.7 km")
    expect(page.locator(".leaflet-tooltip")).to_have_text(NAME)
    assert not outside and not errors
    with page.expect_request("https://tile.openstreetmap.org/**"):
        page.select_option("#tiles", "streets")
    page.close()
