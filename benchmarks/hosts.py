"""What a hook costs, and what the bundle adds to a turn of real dsh."""

import json
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .harness import EDITED, REWIND, Bench
from .shadow_git import git_set_ups
from .turns import begin, resident

_CHECKPOINTS = 4
"""In a turn with one tool."""
_SDK_DRIVER = """
import os, sys, deepseek_harness
options = {"provider": "deepseek-official", "model": "deepseek-flash"}
with deepseek_harness.DeepSeekHarness(dsh_home=os.environ["DSH_HOME"], cwd=os.getcwd(), **options) as harness:
    for line in sys.stdin:
        harness.run("[T1] edit", session_id="bench")
        print(flush=True)
"""


def hook(bench: Bench) -> None:
    root = bench.inputs / "linux"
    with resident(bench, root) as environ, bench.edits("linux") as edit:
        bench.rewind(root, "install", "claude-code", environ=environ)
        begin(bench, root, environ)  # the first snapshot may take longer than a hook waits
        hooks = json.loads((bench.scratch / ".claude/settings.json").read_text())["hooks"]
        command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]

        def through_the_shell() -> None:
            payload = {
                "hook_event_name": "UserPromptSubmit",
                "session_id": "host",
                "cwd": str(root),
                "prompt": "go",
            }
            edit()
            bench.run(
                ["sh", "-c", command],
                environ,
                input=json.dumps(payload | {"prompt_id": uuid.uuid4().hex}).encode(),
            )

        times = bench.race(
            {"hook": through_the_shell, "begin": lambda: (edit(), begin(bench, root, environ))}
        )
        assert (
            len(bench.rewind(root, "list", "--session", "host", environ=environ)["records"])
            == bench.rounds + 2
        )
    bench.ratio("hook on linux, over a resident turn begin", times["hook"], times["begin"], 1.2)


def dsh_bundle(bench: Bench) -> None:
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    root = Path(shutil.copytree(bench.inputs / "django", bench.scratch / "django", symlinks=True))
    script = "; ".join(f"echo '# more' >> {name}" for name in EDITED["django"])
    with (
        _dsh(bench, root, "with", script) as with_bundle,
        _dsh(bench, root, "without", script) as without,
        git_set_ups(bench, root) as gits,
    ):
        times = bench.race({"with": with_bundle, "without": without} | gits)
    added = (times["with"] - times["without"]) / _CHECKPOINTS
    bench.ratio("dsh bundle on django, each checkpoint over git", added, min(map(times.get, gits)), 1)


@contextmanager
def _dsh(bench: Bench, root: Path, name: str, script: str) -> Iterator[Callable[[], None]]:
    """Yields a function that takes one turn."""
    from dsh_server import Dsh, shell
    from support import Project

    (bench.scratch / name).mkdir()
    project = Project(bench.scratch / name)
    project.root = root
    with closing(Dsh(project)) as dsh:
        dsh.model.script["T1"] = [shell(script)]
        if name == "with":
            for words in (["install", "dsh"], ["snap"], ["daemon", "start"]):
                bench.run([REWIND, "-C", root, *words], project.env)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(
            [dsh.program.with_name("python"), "-c", _SDK_DRIVER], env=project.env, cwd=root, **pipes
        ) as driver:

            def turn() -> None:
                driver.stdin.write(b"\n")
                assert driver.stdout.readline()

            yield turn
        recorded = len(project.ws.timeline().records)
        assert recorded == (name == "with") * _CHECKPOINTS * (bench.rounds + 2)
