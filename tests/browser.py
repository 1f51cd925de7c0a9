"""A real browser."""

import contextlib

from playwright.sync_api import expect, sync_playwright
from support import PATIENCE_SECONDS, need

PATIENCE_MS = PATIENCE_SECONDS * 1000

expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), timeout=PATIENCE_MS)
        yield browser
        browser.close()


@contextlib.contextmanager
def page_in(browser, **options):
    """With cookies and storage of its own. Fails if the page's own code does."""
    page = browser.new_page(**{"viewport": {"width": 1360, "height": 800}, "locale": "en-US"} | options)
    errors = []
    page.context.set_default_timeout(PATIENCE_MS)  # the page's own would not cover `route.fetch`
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and errors.append(message.text)
    )
    yield page
    page.close()
    assert errors == []


@contextlib.contextmanager
def new_page(**options):
    with chromium() as browser, page_in(browser, **options) as page:
        yield page
