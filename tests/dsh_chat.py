"""Using real dsh's chat, in a browser and by its commands."""

import contextlib
import re

from browser import new_page
from playwright.sync_api import expect

BUTTON = "Rewind to before this message"


@contextlib.contextmanager
def chat(dsh, **options):
    """The page, on the latest session."""
    with new_page(**options) as page:
        page.add_init_script("Object.defineProperty(navigator, 'onLine', {get: () => true})")
        page.goto(dsh.address)
        if not dsh.has_greeted:  # once for each home
            page.get_by_role("dialog").get_by_role("button").last.click()
            dsh.has_greeted = True
        page.get_by_text("Finished.").first.click()
        try:
            yield page
        except BaseException:
            page.screenshot(path=dsh.project.tmp / "failure.png")
            raise


def open_dialog(page, tag):
    row = page.locator('[data-chat-flow-kind="user"]', has_text=f"[{tag}]")
    row.hover()
    row.get_by_role("button", name=BUTTON).click()
    return page.locator(".rewind-view dialog")


def confirm(page, dialog, tag, button="Rewind"):
    dialog.get_by_role("button", name=button, exact=True).click()
    expect(page.locator('[contenteditable="true"]')).to_have_text(f"[{tag}] please")
    expect(dialog).to_have_count(0)


def seq_of(dsh, session, tag):
    return re.search(rf"seq (\d+) .*\[{tag}\]", dsh.command(session, "/rewind list"))[1]


def rewind(dsh, session, tag):
    answer = dsh.command(session, f"/rewind seq:{seq_of(dsh, session, tag)}")
    assert "Rewound" in answer, answer
    return re.search(r"new session is (\S+)\.", answer)[1]
