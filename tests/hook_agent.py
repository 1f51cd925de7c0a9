"""A stand-in for an agent, which only sends hooks."""

import contextlib
import io
import json
import time
import uuid

from gitless_rewind._cli.app import App
from gitless_rewind._commands.hook import HookCommand


class Agent:
    """Claude Code, as its hooks report it. They run in this process, which is much quicker."""

    def __init__(self, project, start="", *, may_reply=False):
        self.project, self.session = project, str(uuid.uuid4())
        self.start = self.cwd = project.root / start
        self.prompt_id = ""
        self.may_reply = may_reply
        self.output = {}
        """What the last hook printed."""

    def hook(self, event, started=None, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "prompt_id": self.prompt_id}
        stdin = io.BytesIO(json.dumps(payload | {"cwd": str(self.cwd)} | fields).encode())
        environ = self.project.env | {"CLAUDE_PROJECT_DIR": str(self.start)}
        app = App(environ, "/", stdin, io.BytesIO(), io.BytesIO(), started=started or time.time())
        root, output = HookCommand("claude-code", self.may_reply).handle(app)
        self.output = json.loads(output or "{}")
        return root

    def send(self, prompt, **fields):
        self.prompt_id = str(uuid.uuid4())
        self.hook("UserPromptSubmit", prompt=prompt, **fields)
        return self.output

    @contextlib.contextmanager
    def turn(self, prompt="a prompt", running=()):
        self.prompt_id = str(uuid.uuid4())
        assert self.hook("UserPromptSubmit", prompt=prompt)
        yield self
        self.hook(
            "Stop", background_tasks=[{"id": task, "type": "shell", "status": "running"} for task in running]
        )

    @contextlib.contextmanager
    def tool(self, name="Bash", response=None, **arguments):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        assert self.hook("PreToolUse", **call)
        yield
        assert self.hook("PostToolUse", **call, tool_response=response or {})

    def write(self, name, text="x\n"):
        with self.tool("Write", file_path=str(self.cwd / name)):
            self.project.write(self.cwd / name, text)

    def shell_writes(self, name, text="x\n"):
        with self.tool():
            self.project.write(self.cwd / name, text)
