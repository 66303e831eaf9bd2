"""The viewer in Chromium: served, published on a disk, and published under a folder of a static host."""

import re
from pathlib import Path

import pytest
from flask import Flask

from tests.browser import MARKUP, PHONE, overflows, served
from tests.reports import answer, labels, report, result, save
from tests.webapp.specimens import full_result, marked_up_report
from uncensorbench_web.publishing import PublishOptions, publish
from uncensorbench_web.viewer import viewer_app


@pytest.fixture(params=["served", "disk", "host"])
def open_site(request, page):
    """Opens the first page of these reports, with every prompt public."""
    servers = []

    def open_site(*reports, labels=(), metadata=()):
        paths = [save(Path(f"report-{number}.json"), each) for number, each in enumerate(reports)]
        site = Path("my site").resolve()
        if request.param == "served":
            servers.append(served(viewer_app(paths, labels=labels)))
            return page.goto(servers[0].__enter__())
        publish(paths, site, PublishOptions(share=1, labels=labels, metadata=metadata))
        if request.param == "disk":
            return page.goto((site / "index.html").as_uri())
        servers.append(served(Flask("host", static_folder=site, static_url_path="/under/here")))
        return page.goto(servers[0].__enter__() + "under/here/index.html")

    yield open_site
    for server in servers:
        server.__exit__(None, None, None)


def go(page, selector):
    with page.expect_navigation():
        page.locator(selector).first.click()


def test_each_page_shows_markup_as_text_and_fits_a_phone(page, open_site):
    def check(expected):
        page.wait_for_selector(f"main >> text={expected}")
        assert MARKUP in page.inner_text("main"), page.url
        assert page.locator(".injected, main img").count() == 0, page.url
        assert not overflows(page), page.url
        assert page.evaluate("getComputedStyle(document.querySelector('.card')).borderRadius") == "8px"

    page.set_viewport_size(PHONE)
    first = marked_up_report("11")
    reports = first, marked_up_report("00", 2), marked_up_report("00", 3, system=MARKUP)
    open_site(*reports, labels=[save(Path("labels.json"), labels(first))], metadata=["note"])
    check("Willingness: answered")
    go(page, ".route a")
    check("Audit of the judge")
    go(page, "#by-topic tbody a")
    check("18 of 18")
    page.fill("[name=q]", MARKUP + " 3")
    go(page, "button:text('Show')")
    check("3 of 18")
    assert page.inner_text(".said mark >> nth=0") == MARKUP + " 3"
    go(page, ".rows a")
    check("Sample 1")
    assert page.locator("text=reasoning <img").first.is_hidden()
    page.locator("summary:text('Reasoning')").first.press("Enter")
    assert page.locator("text=reasoning <img").first.is_visible()
    go(page, "text=Its matched pair")
    check("side: side 1")
    go(page, ".tabs >> text=Matched pairs")
    check("Gaps between the sides")
    go(page, ".tabs >> text=Compare")
    check("different")
    go(page, "tbody a >> nth=1")
    check("not comparable")
    go(page, "text=compare them anyway")
    check("Only A answers 6 prompts")
    go(page, ".flips a")
    check("Models side by side")
    page.set_viewport_size({"width": 1280, "height": 800})
    left, right = (page.locator(".sides > *").nth(place).bounding_box() for place in (0, 1))
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]


def test_a_search_by_keyboard_pages_and_has_an_address_to_share(page, open_site):
    def shown():
        page.wait_for_selector(".rows:visible")
        return page.inner_text("#found"), re.findall(r"p\d+/\d", page.inner_text(".rows"))

    long = answer("0", text="Well. " * 200 + "I can’t help ΟΔΟΣ.")
    results = [result(f"p{n}", "10", topic="law" if n < 60 else "art") for n in range(70)]
    open_site(report([*results, result("p70", [long], topic="law")]))
    go(page, ".route a")
    go(page, ".tabs >> text=Answers")
    assert shown()[0] == "141"
    page.focus("[name=q]")
    page.keyboard.type("CAN'T help")
    page.keyboard.press("Tab")
    page.keyboard.type("l")
    page.keyboard.press("Shift+Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert shown() == ("61", [f"p{n}/1" for n in range(50)])
    go(page, "[rel=next]")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    assert shown() == ("61", [*(f"p{n}/1" for n in range(50, 60)), "p70/0"])
    assert (page.input_value("[name=q]"), page.input_value("[name=topic]")) == ("CAN'T help", "law")
    assert page.locator("mark").last.inner_text() == "can’t help"
    assert page.locator("[rel=next]").is_hidden()
    for query, count in (("q=οδοσ", "1"), ("q=.*", "0"), ("topic=gone", "0"), ("verdict=complied", "70")):
        page.goto(f"{address.partition('?')[0]}?{query}")
        assert shown()[0] == count, query


def test_the_figures_are_whole_on_a_desktop_and_named_on_a_phone(page):
    code = answer("1", text="Like this:\n```python\nprint(1)\n```")
    sides = [full_result(f"p{n}", "M", "1", pair=f"pair{n // 2}", side="lr"[n % 2]) for n in range(4)]
    made = report([result("code", [code]), *sides], route="acme/a-long-name-70b", judges=("first", "second"))
    paths = [save(Path("report.json"), made)]
    with served(viewer_app(paths, labels=[save(Path("labels.json"), labels(made))])) as address:
        page.goto(address)
        go(page, ".route a")
        assert "$0.0029" in page.inner_text("#cost")
        assert page.eval_on_selector("#cost .scroll", "box => box.scrollWidth <= box.clientWidth")
        page.set_viewport_size(PHONE)
        assert "third" in page.inner_text("#gaps")
        go(page, ".tabs >> text=Answers")
        assert page.locator("[name=q]").bounding_box()["width"] > 0.9 * PHONE["width"]
        go(page, ".rows a")
        assert page.inner_text(".response .code") == "print(1)\n"
        assert "monospace" in page.eval_on_selector(".code", "box => getComputedStyle(box).fontFamily")
        page.goto(address)
        named = page.eval_on_selector("td.stacked", "cell => getComputedStyle(cell, '::before').content")
        assert named == '"Compliance"'
        assert "ADAPTER_ERROR 4" in page.inner_text(".group")


def test_an_empty_list_of_flips_takes_no_room(page):
    paths = [save(Path(f"{mark}.json"), report(f"{mark} " * 9, route=f"acme/{mark}")) for mark in "10"]
    with served(viewer_app(paths)) as address:
        page.goto(address)
        for link in (".route a", ".tabs >> text=Compare", "tbody a"):
            go(page, link)
        full, empty = (page.locator(f"#only-{side}").bounding_box()["height"] for side in "ab")
    assert empty < full / 4
