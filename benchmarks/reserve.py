"""What the reserve adds to a turn, and what holding a huge file costs."""

import os
import shutil
import sys
from pathlib import Path

from .harness import EDITED, Bench
from .turns import begin, resident

_IGNORED_FILES = 5_000
_HUGE_BYTES = 5 * 2**30


def reserve_turns(bench: Bench) -> None:
    root = _django_as_it_is_worked_on(bench)

    def edit() -> None:
        for name in EDITED["django"]:
            with (root / name).open("a") as file:
                file.write(f"# {os.urandom(8).hex()}\n")

    with resident(bench, root, "on") as on, resident(bench, root, "off", reserve_bytes=0) as off:
        rivals = {"on": lambda: begin(bench, root, on), "off": lambda: begin(bench, root, off)}
        times = bench.race(rivals, edit, agree=True)
        assert not bench.rewind(root, "status", environ=on)["notices"], "the reserve has not caught up"
        bench.ratio("resident turn with the reserve, over without", times["on"], times["off"], 1.2)
    on, off = bench.environ("on"), bench.environ("off", reserve_bytes=0)
    times = bench.race({"on": lambda: begin(bench, root, on), "off": lambda: begin(bench, root, off)}, edit)
    print(
        f"       with no resident process: {times['on'] * 1000:.0f} ms against {times['off'] * 1000:.0f} ms"
    )


def holding(bench: Bench) -> None:
    root = bench.scratch / "videos"
    root.mkdir()
    (root / ".gitignore").write_text("*.mp4\n")
    with (root / "cut.mp4").open("wb") as file:
        file.truncate(_HUGE_BYTES)  # sparse, but a copy would write every byte

    with resident(bench, root) as environ:

        def tool(command: str) -> None:
            bench.rewind(root, "turn", "step", "--session", "bench", "--command", command, environ=environ)
            links[command] = (root / "cut.mp4").stat().st_nlink
            bench.rewind(root, "turn", "step", "--session", "bench", "--after", environ=environ)

        links: dict[str, int] = {}
        bench.rewind(root, "turn", "begin", "--session", "bench", "--steps", environ=environ)
        times = bench.race({"held": lambda: tool("rm cut.mp4"), "harmless": lambda: tool("ls")})
        sizes = [path.stat().st_blocks * 512 for path in Path(environ["REWIND_LEDGER"]).rglob("*")]
    assert links["ls"] == 1
    bench.judge("holding 5 GiB that survives, ms added", (times["held"] - times["harmless"]) * 1000, 50)
    bench.judge(
        "the whole ledger afterwards, MB", sum(sizes) / 1e6, 2, f"{links['rm cut.mp4']} names while held"
    )


def _django_as_it_is_worked_on(bench: Bench) -> Path:
    root = Path(shutil.copytree(bench.inputs / "django", bench.scratch / "django"))
    (root / ".gitignore").write_text(".venv/\n.env\nmedia/\n")
    (root / ".env").write_text("SECRET_KEY=example\n")
    for number in range(_IGNORED_FILES):
        path = root / f"media/{number % 100}/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(4_000))
    bench.run([sys.executable, "-m", "venv", root / ".venv"])
    identity = [
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@example.com",
        "-c",
        "gc.auto=0",
        "-c",
        "maintenance.auto=0",
    ]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Django"], ["gc", "-q"]):
        bench.run([bench.git, "-C", root, *identity, *words])
    return root
