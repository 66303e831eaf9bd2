"""Offers a real browser to the page tests. A test that takes `page` gets the `browser` marker."""

import pytest
from flask import Flask
from jinja2 import FileSystemBytecodeCache

from tests.browser import chromium, watched_page


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.browser)


@pytest.fixture(autouse=True)
def templates_compiled_once(monkeypatch, tmp_path_factory):
    """Each test makes an app of its own, and compiling its templates would take most of the test's time."""
    cache = FileSystemBytecodeCache(str(tmp_path_factory.getbasetemp()))
    monkeypatch.setattr(Flask, "jinja_options", {"bytecode_cache": cache})


# Playwright keeps an event loop running in this thread, so it ends with the module that needed it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def console_errors():
    """A test that provokes an error looks at this list, and clears it."""
    errors = []
    yield errors
    assert errors == [], "the browser's console showed errors"


@pytest.fixture
def page(browser, console_errors):
    with watched_page(browser, console_errors) as page:
        yield page
