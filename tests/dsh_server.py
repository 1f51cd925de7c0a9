"""Real dsh, with a scratch home and a scripted model."""

import re
import subprocess
import uuid

import httpx
from real_hosts import installed
from scripted_model import ScriptedModel
from support import PATIENCE_SECONDS, need, wait_for

from gitless_rewind._hosts.dsh import _BUNDLE

SILENCED = ("session-telemetry-otel", "session-log-deepseek", "plugin-package-inventory-deepseek")


def write(path, content="x\n"):
    return "write", {"file_path": path, "content": content}


def shell(command):
    return "bash", {"command": command, "description": "a command"}


class Dsh:
    def __init__(self, project):
        need("bwrap")
        self.project, self.program, self.model, self.server = project, installed("dsh"), ScriptedModel(), None
        self.folder, self.has_greeted = project.root, False
        self.patch = project.write(
            project.home / "dsh/cordis.patch.yml",
            "".join(f"- {{id: {row}, disabled: true}}\n" for row in SILENCED),
        )
        (project.tmp / "tmp").mkdir()
        project.set(daemon=1)
        project.env |= {
            "DSH_HOME": str(self.patch.parent),
            "TMPDIR": str(project.tmp / "tmp"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "dummy",
            "DEEPSEEK_BASE_URL": self.model.url,
            "pnpm_config_offline": "true",
        }

    def configure(self, config):
        self.patch.write_text(self.patch.read_text() + f"- id: rewind\n  config: {config}\n")

    def run(self, *arguments):
        options = {
            "env": self.project.env,
            "cwd": self.project.root,
            "stdin": subprocess.DEVNULL,
            "timeout": PATIENCE_SECONDS,
        }
        subprocess.run([self.program, *arguments], check=True, **options)

    def start(self):
        self.stop()
        log = self.project.tmp / "dsh.log"
        env = self.project.env | {"NODE_OPTIONS": f"--require {_BUNDLE / 'web-workaround.cjs'}"}
        with log.open("w") as output:
            command = [self.program, "web", "--port", "0", "--no-open"]
            self.server = subprocess.Popen(
                command,
                env=env,
                cwd=self.project.root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.address = wait_for(lambda: re.search(r"dsh web: (\S+)", log.read_text()))[1]
        self.client = httpx.Client(
            base_url=self.address.partition("/?")[0], trust_env=False, timeout=PATIENCE_SECONDS
        )
        self.client.get(self.address)
        self.workspace = self.call("workspace/create", request={"path": str(self.folder)})["workspace"][
            "workspaceId"
        ]

    def call(self, method, **arguments):
        body = {
            "type": "client-request",
            "rpcId": uuid.uuid4().hex,
            "method": method,
            "payload": {"args": arguments},
        }
        result = self.client.post(f"/api/{method}", json=body).json()["result"]
        assert result["ok"], result
        return result.get("value")

    def new_session(self):
        return self.call("session/create", request={"workspaceId": self.workspace})["sessionId"]

    def send(self, session, text, mode="queue"):
        content = [{"type": "text", "text": text}]
        self.call(
            "session/prompt",
            request={"sessionId": session, "requestId": uuid.uuid4().hex, "mode": mode, "content": content},
        )

    def turn(self, session, tag, *steps):
        self.model.script[tag] = steps
        self.send(session, f"[{tag}] please")
        self.wait_for_end(tag)
        self.wait_until_idle(session)

    def wait_for_end(self, tag):
        wait_for(
            lambda: any(
                row.kind == "end" and f"[{tag}]" in row.label
                for row in self.project.ws.timeline(project=True).records
            ),
        )

    def summary(self, session):
        return next(
            row for row in self.call("session/list", _request={})["items"] if row["sessionId"] == session
        )

    def title(self, session):
        return self.summary(session)["projections"]["values"]["title"]

    def wait_until_idle(self, session):
        wait_for(lambda: not self.summary(session)["running"])

    def is_archived(self, session):
        """As dsh has saved it. Its temporary files, which come and go, have another ending."""
        files = (path for path in self.patch.parent.glob("storages/**/*.json") if path.is_file())
        return any(
            re.search(rf'"archivedSessionIds":\s*\[[^\]]*{session}', path.read_text(errors="replace"))
            for path in files
        )

    def command(self, session, line):
        return self.call("commands/execute", agentId=session, line=line, submittedAttachments=[])["result"][
            "text"
        ]

    def stop(self):
        if self.server:
            self.client.close()
            self.server.terminate()
            self.server.wait(PATIENCE_SECONDS)
            self.server = None

    def close(self):
        self.stop()
        self.model.close()
        self.project.cli("daemon", "stop")
