"""The real server, and a real browser."""

import contextlib
import subprocess

from playwright.sync_api import expect, sync_playwright
from support import REWIND, need

expect.set_options(timeout=45_000)


@contextlib.contextmanager
def served(project):
    command = [REWIND, "ui", "--no-open"]
    with subprocess.Popen(
        command, env=project.env, cwd=project.root, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextlib.contextmanager
def new_page(**options):
    """Fails if the page's own code does."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"))
        page, errors = (
            browser.new_page(**{"viewport": {"width": 1360, "height": 800}, "locale": "en-US"} | options),
            [],
        )
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        yield page
        browser.close()
        assert errors == []
