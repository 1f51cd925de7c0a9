"""How soon the page is ready, in Chromium."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from .harness import REWIND, Bench, timed
from .histories import SIZES, make_history


@contextmanager
def served(bench: Bench, root: Path) -> Iterator[str]:
    command = [REWIND, "-C", root, "ui", "--no-open"]
    with subprocess.Popen(
        command, env=bench.environ(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.terminate()


def web_page(bench: Bench) -> None:
    roots = {str(size): make_history(bench, size) for size in SIZES}
    with ExitStack() as stack:
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium")
        )
        page = browser.new_page()

        def open_timeline(address: str) -> None:
            page.goto("about:blank")
            page.goto(address)
            page.locator(".meta .stat .added").first.wait_for()

        addresses = {size: stack.enter_context(served(bench, root)) for size, root in roots.items()}
        times = bench.race({size: partial(open_timeline, address) for size, address in addresses.items()})
        bench.ratio("timeline page, 10,000 checkpoints over 100", times["10000"], times["100"], 2)
        _large_turn(bench, page, roots["100"], addresses["100"])


def _large_turn(bench: Bench, page: Page, root: Path, address: str) -> None:
    bench.rewind(root, "turn", "begin", "--session", "last", "-m", "a large turn")
    for number in range(5000):
        path = root / f"folder-{number % 10}/file-{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"line {number}\n" * 40)
    bench.rewind(root, "turn", "end", "--session", "last")
    page.goto("about:blank")
    page.goto(address)
    steps = {
        "its diff": (page.locator(".title").first, page.get_by_text("line 0").first),
        "another file": (page.locator(".file").nth(1), page.get_by_text("line 10").first),
        "the rewind dialog": (
            page.get_by_role("button", name="Rewind to before this turn"),
            page.locator(".primary:enabled"),
        ),
    }
    for name, (control, result) in steps.items():
        seconds, _ = timed(lambda control=control, result=result: (control.click(), result.wait_for()))
        bench.judge(f"a turn of 5,000 files, seconds to open {name}", seconds, 3)
