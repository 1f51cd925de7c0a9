"""Facts about what `--json` and the web routes answer: the status, and each key with its type.

One story is played through, so that lists have rows and optional values are set. A request is the subject
of its facts, so leave the existing ones as they are, and add new ones.
"""

import json
import os
import shlex
import shutil
import subprocess
import time
import urllib.error
import urllib.request

from .scratch import REWIND, Scratch

TYPES = {
    str: "text",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "an object",
}


def describe(folder):
    story = Story(folder)
    for chapter in (record, browse, serve, restore, transfer, tidy, set_up, run_resident):
        chapter(story)
    return {subject: sorted(facts) for subject, facts in story.subjects.items()}


def never_asked(commands, answers):
    """The commands that take `--json` and are not in the story."""
    with_json = [name for name, facts in commands.items() if "takes --json alone" in facts]
    return [name for name in with_json if not any(f"{asked} ".startswith(f"{name} ") for asked in answers)]


def key_facts(value, path=""):
    facts = set()
    if path:
        facts.add(f"gives {path}")
    if value is not None:
        facts.add(f"gives {path or 'the whole'} as {TYPES[type(value)]}")
    if isinstance(value, dict):
        for key, item in value.items():
            facts |= key_facts(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            facts |= key_facts(item, f"{path}[]")
    return facts


class Story(Scratch):
    def __init__(self, folder):
        super().__init__(folder)
        self.subjects = {}
        self.site = ""
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def note(self, subject, outcome, text):
        try:
            document = json.loads(text)
        except ValueError:
            document = None
        self.subjects.setdefault(subject, set()).update({outcome}, key_facts(document))
        return document or {}

    def ask(self, command, *last_words):
        """`last_words` are left out of the subject, since they may differ between runs."""
        done = self.rewind(*shlex.split(command), "--json", *last_words)
        return self.note(f"rewind {command}", f"exits with {done.returncode}", done.stdout)

    def request(self, method, route, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.site + route, data, method=method)
        request.add_header("Content-Type", "application/json")
        try:
            answer = self.browser.open(request, timeout=300)
        except urllib.error.HTTPError as error:
            answer = error
        subject = f"{method} {route}"
        if body:
            subject += f" with {', '.join(body)}"
        with answer:
            return self.note(subject, f"answers {answer.status}", answer.read())


def record(story):
    story.write(".gitignore", "ignored*\n")
    story.write("ignored", "no copy\n")
    story.write("notes", "one\n")
    story.write("old-name", "moves\n")
    os.mkfifo(story.root / "pipe")
    story.ask("snap -m first")
    story.ask("turn begin --session A -m go --seq 1 --message-id m1 --title Work --steps")
    story.ask("turn step --session A --tool shell --call 1")
    story.write("notes", "one\ntwo\n")
    (story.root / "old-name").rename(story.root / "new-name")
    story.ask("turn step --session A --tool shell --call 1 --after")
    story.ask("turn end --session A")
    story.ask("run --session A -m again", "/bin/sh", "-c", "echo made > made")


def browse(story):
    story.write("made", "by hand\n")
    story.ask("show 1 --session A")
    story.ask("show 1:notes --session A")
    story.ask("show 99 --session A")
    story.ask("status")
    story.write(".gitignore", "")
    story.write("ignored-and-new", "stays\n")
    story.ask("diff 1 --session A")
    story.ask("restore 1 --session A --scope workspace --dry-run")
    story.write(".gitignore", "ignored*\n")
    story.ask("export 1 ../exported --session A")
    story.ask("blame notes")
    story.ask("bisect --session A", "/bin/sh", "-c", "test ! -e made")
    story.ask("path")


def serve(story):
    command = [REWIND, "ui", "--no-open", "--port", "0", "--json"]
    with subprocess.Popen(command, env=story.env, cwd=story.root, stdout=subprocess.PIPE) as server:
        try:
            address = story.note("rewind ui", "starts", server.stdout.readline())["address"]
            story.site = address.partition("/?")[0]
            story.request("GET", "/api/version?signed-in=no")
            story.browser.open(address, timeout=300).close()
            visit_routes(story)
        finally:
            server.terminate()


def visit_routes(story):
    undo = "/api/rewind?action=undo&session=A"
    for route in (
        "/",
        "/api/version",
        "/api/timeline?scope=project&session=A&limit=50&q=go",
        "/api/summary?from=1&to=workspace&session=A",
        "/api/summary?from=1&to=2&session=A&totals=true",
        "/api/file-diff?from=1&to=2&session=A&path=notes&offset=0",
        "/api/file-diff?from=1&to=2&session=A&path=new-name&old_path=old-name",
        "/api/rewind?checkpoint=1&session=A&scope=workspace&path=notes",
        "/api/no-such-route",
        # A bad value is refused only as long as its field is read.
        *(f"/api/timeline?{field}=bad" for field in ("scope", "limit", "session")),
        *(f"/api/summary?from=1&session=A&{field}=bad" for field in ("to", "totals")),
        "/api/file-diff?from=1&session=A&path=notes&offset=bad",
        *(f"{undo}&{field}=bad" for field in ("scope", "force", "skip_conflicts", "fork", "files")),
        f"{undo}&skip=made",
    ):
        story.request("GET", route)
    story.request("POST", "/api/version", {})
    request = {"action": "undo", "session": "A"}
    story.request("POST", "/api/rewind", request)
    story.request("POST", "/api/rewind", request | {"plan": story.request("GET", undo).get("plan")})
    digest = story.request("GET", f"{undo}&force=true").get("plan")
    story.request("POST", "/api/rewind", request | {"force": True, "plan": digest})


def restore(story):
    story.ask("redo --session A --yes")
    story.ask("undo --session A --force --yes")  # the redo has brought the conflict back
    story.ask("revert 1 --session A --dry-run")
    (story.root / "pipe").unlink()
    story.ask("restore 1 --session A --scope workspace --yes")
    story.ask("restore 2 --session A --scope workspace --fork --yes")
    story.ask("list --project --steps")


def transfer(story):
    remote = str(story.folder / "remote.git")
    subprocess.run([shutil.which("git"), "init", "-q", "--bare", remote], env=story.env, check=True)
    story.ask("push", remote)
    other = story.folder / "other"
    other.mkdir()
    project, story.root = story.root, other
    story.ask("adopt", remote)
    story.root = project
    shutil.rmtree(other)
    story.ask("workspaces --remove-orphans --yes")


def tidy(story):
    story.ask("purge notes never-there --yes")
    story.ask("status")
    story.ask("purge notes --lift")
    story.ask("run --session B", "/bin/sh", "-c", "echo 1 > by-B")
    story.ask("run --session B", "/bin/sh", "-c", "echo 2 > by-B")
    story.ask("gc --keep 1")
    store = story.ask("path")["path"]
    git = [shutil.which("git"), "--git-dir", store]
    lost = story.ask("show latest --session B")["ref"]
    subprocess.run([*git, "update-ref", "-d", lost], env=story.env, check=True)
    story.ask("fsck")
    story.ask("fsck --repair")


def set_up(story):
    story.ask("install claude-code")
    # It fails for want of an event's name, which `status` and `doctor` then show.
    story.rewind("hook", "claude-code", stdin="{}")
    story.ask("status")
    story.ask("doctor")
    story.ask("uninstall claude-code")


def run_resident(story):
    story.env["REWIND_DAEMON"] = "1"
    try:
        ask_until(story, "daemon start", lambda answer: answer.get("state") == "running")
        # What that shows of the workspace depends on how far the process has come.
        story.subjects["rewind daemon start"] = {
            fact for fact in story.subjects["rewind daemon start"] if "workspaces[]" not in fact
        }
        ask_until(story, "daemon status", lambda answer: answer.get("workspaces"))
        ask_until(story, "status", lambda answer: answer.get("daemon", {}).get("mode"))
    finally:
        story.ask("daemon stop")


def ask_until(story, command, is_ready):
    deadline = time.monotonic() + 120
    while not is_ready(story.ask(command)):
        assert time.monotonic() < deadline, f"gave up waiting for `rewind {command}`"
