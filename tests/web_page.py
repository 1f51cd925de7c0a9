"""Finding one's way on the page."""

from urllib.parse import urlsplit

from playwright.sync_api import expect


def entry(page, text):
    """A row of the timeline."""
    return page.locator(".entry", has=page.locator(".title", has_text=text))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def titles(page):
    return page.locator(".timeline .title")


def open_row(page, text):
    entry(page, text).locator(".title").click()
    expect(page.locator(".head h2")).to_contain_text(text)


def open_file(page, name):
    page.locator(".file", has_text=name).click()
    expect(page.locator(".lines h3")).to_contain_text(name)


def added_lines(page):
    return page.locator(".lines .d2h-ins .d2h-code-line-ctn")


def is_answer_to_restore(response):
    """Inside a host, other POSTs come and go too."""
    return response.request.method == "POST" and urlsplit(response.url).path.endswith("/rewind")


def apply_dialog(page):
    """Presses its main button, and closes its result."""
    dialog = page.locator("dialog")
    with page.expect_response(is_answer_to_restore) as answer:
        dialog.locator("footer .primary").click()
    assert answer.value.ok
    button(dialog, "Close").click()
    expect(dialog).to_have_count(0)
