"""Real command-line agents, each with a scratch home, dummy keys and a scripted model."""

import contextlib
import json
import subprocess
import time

from real_hosts import installed
from support import PATIENCE_SECONDS, Terminal, need, wait_for

from gitless_rewind._hosts import codex


class Agent:
    busy_signs = ()
    """What its terminal shows during a turn, when a prompt would only steer that turn."""

    def __init__(self, project, model):
        self.project, self.model = project, model
        self.start = project.root
        folder = project.tmp / "bin"
        folder.mkdir(exist_ok=True)
        (folder / self.program).symlink_to(installed(self.package))
        project.env |= {
            "PATH": f"{folder}:{project.env['PATH']}",
            "TMPDIR": str(project.tmp),
        }
        self.configure()
        project.cli("install", self.name)

    def turn(self, tag, session=None, *, is_new=False):
        """Writes the file `TAG` with a tool, and `TAG.shell` with a command."""
        self.model.script[tag] = [self.write(tag), self.shell(f"echo x > {tag}.shell")]
        done = self.run(f"[{tag}] please", session, is_new=is_new)
        assert {tag, f"{tag}.shell"} <= self.project.paths(), (done.stdout, done.stderr)
        return self.project.ws.checkpoint("latest").session

    def does(self, *steps, session=None):
        """One turn, of these tool calls. Gives its session."""
        tag = f"T{len(self.model.script) + 1}"
        self.model.script[tag] = steps
        done = self.run(f"[{tag}] please", session)
        assert done.returncode == 0, (done.stdout, done.stderr)
        return self.project.ws.checkpoint("latest").session

    def run(self, prompt, session=None, *, is_new=False):
        return subprocess.run(
            [self.project.tmp / "bin" / self.program, *self.arguments(prompt, session, is_new)],
            env=self.project.env | {"PWD": str(self.start)},
            cwd=self.start,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )

    def submit(self, terminal, line):
        shown = terminal.expect(without=self.busy_signs).count(line)
        terminal.press("-l", line)
        wait_for(lambda: terminal.screen().count(line) > shown)
        time.sleep(1)  # at least, or Enter counts as part of a paste
        terminal.press("Enter")

    def settings(self, path, values):
        self.project.write(self.project.home / path, json.dumps(values))


class ClaudeCode(Agent):
    name = package = "claude-code"
    program = "claude"

    def configure(self):
        off = (
            "DISABLE_TELEMETRY",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        )
        self.project.env |= dict.fromkeys(off, "1") | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
        }
        self.settings(
            ".claude/settings.json",
            {"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "EnterWorktree"]}},
        )

    def terminal(self, prompt, mode):
        trusted = {str(folder): {"hasTrustDialogAccepted": True} for folder in self.project.tmp.iterdir()}
        keys = {"approved": ["dummy"], "rejected": []}
        self.settings(
            ".claude.json",
            {
                "hasCompletedOnboarding": True,
                "theme": "dark",
                "customApiKeyResponses": keys,
                "projects": trusted,
            },
        )
        if mode == "default":
            installed_hooks = json.loads((self.project.home / ".claude/settings.json").read_text())["hooks"]
            self.settings(".claude/settings.json", {"hooks": installed_hooks})
        return Terminal(self.project, f"{self.project.tmp}/bin/claude --permission-mode {mode} '{prompt}'")

    def chat(self, prompt):
        # With a default mode in its settings, it interrupts to offer another.
        settings = json.loads((self.project.home / ".claude/settings.json").read_text())
        del settings["permissions"]["defaultMode"]
        self.settings(".claude/settings.json", settings)
        return self.terminal(prompt, "acceptEdits")

    def arguments(self, prompt, session, is_new):
        return ["-p", *(["--session-id" if is_new else "--resume", session] if session else []), prompt]

    def write(self, name):
        return "Write", {"file_path": str(self.project.root / name), "content": "x\n"}

    def shell(self, command):
        return "Bash", {"command": command}


class Codex(Agent):
    name = package = program = "codex"

    def __init__(self, project, model):
        super().__init__(project, model)
        assert project.json("doctor", exits=1, prefix=self.only_itself())["hosts"][2]["approved"] is False
        self.approve_hooks()
        assert project.json("doctor", prefix=self.only_itself())["hosts"][2]["approved"] is True

    def approve_hooks(self):
        """As its review screen would. Gives the hooks that it has loaded."""
        folder, env = str(self.project.root), self.project.env
        hooks = codex._ask(folder, env, "hooks/list", {"cwds": [folder]})["data"][0]["hooks"]
        approvals = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": approvals}
        codex._ask(folder, env, "config/batchWrite", {"edits": [edit]})
        return hooks

    def chat(self, prompt):
        path = self.project.home / ".codex/config.toml"
        trust = f'[projects."{self.project.root}"]\ntrust_level = "trusted"\n'
        no_offer = '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"\n'
        path.write_text(f"{path.read_text()}\n{trust}{no_offer}")
        return Terminal(self.project, f"{self.project.tmp}/bin/codex --no-alt-screen '{prompt}'")

    def only_itself(self):
        """So that doctor runs no host that this machine has on its PATH."""
        folder = self.project.tmp / "only-codex"
        if not folder.exists():
            folder.mkdir()
            (folder / "node").symlink_to(need("node"))
            (folder / "codex").symlink_to(installed("codex"))
        return ["env", f"PATH={folder}"]

    def configure(self):
        self.project.env["MOCK_KEY"] = "dummy"
        off = "".join(
            f"{name} = false\n"
            for name in ("plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates")
        )
        config = (
            'model = "gpt-5.5"\nmodel_provider = "mock"\napproval_policy = "never"\nsandbox_mode = "workspace-write"\n'
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            f'[features]\n{off}[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\n'
            'env_key = "MOCK_KEY"\nwire_api = "responses"\n'
        )
        self.project.write(self.project.home / ".codex/config.toml", config)

    def arguments(self, prompt, session, is_new):
        flags = ["--skip-git-repo-check", "--add-dir", self.project.root]
        return ["exec", *flags, *(["resume", session] if session else []), prompt]

    def write(self, name):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch"

    def shell(self, command):
        return "exec_command", {"cmd": command}


class GeminiCli(Agent):
    name = package = "gemini-cli"
    program = "gemini"

    def configure(self):
        self.project.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        values = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.settings(".gemini/settings.json", values)

    def chat(self, prompt):
        return Terminal(self.project, f"{self.project.tmp}/bin/gemini --approval-mode yolo -i '{prompt}'")

    def arguments(self, prompt, session, is_new):
        return [
            "--approval-mode",
            "yolo",
            *(["--session-id" if is_new else "--resume", session] if session else []),
            "-p",
            prompt,
        ]

    def write(self, name):
        return "write_file", {"file_path": str(name), "content": "x\n"}

    def shell(self, command):
        return "run_shell_command", {"command": command}


class Opencode1(Agent):
    name = program = "opencode"
    package, flags, path_key, shell_tool = "opencode-1", (), "filePath", "bash"
    busy_signs = ("esc interrupt",)

    def configure(self):
        off = (
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "LSP_DOWNLOAD",
            "CLAUDE_CODE",
            "EXTERNAL_SKILLS",
            "FREE_MODELS",
        )
        self.project.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}
        values = {
            "autoupdate": False,
            "share": "disabled",
            "model": "mock/m",
            "small_model": "mock/m",
            "enabled_providers": ["mock"],
        }
        values["permission"] = {"edit": "allow", "bash": "allow"}
        values["provider"] = {
            "mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        }
        self.settings(".config/opencode/opencode.json", values)

    def chat(self, prompt):
        terminal = Terminal(self.project, " ".join([f"{self.project.tmp}/bin/opencode", *self.flags]))
        with contextlib.ExitStack() as on_failure:
            on_failure.push(terminal)
            terminal.expect("Ask anything", "m mock")
            self.submit(terminal, prompt)
            on_failure.pop_all()
        return terminal

    def arguments(self, prompt, session, is_new):
        return ["run", *self.flags, *(["--session", session] if session else []), prompt]

    def write(self, name):
        return "write", {self.path_key: str(self.project.root / name), "content": "x\n"}

    def shell(self, command):
        return self.shell_tool, {"command": command, "description": "a command"}


class Opencode2(Opencode1):
    package, flags, path_key, shell_tool = "opencode-2", ("--standalone", "--auto"), "path", "shell"


class CopilotCli(Agent):
    name = package = "copilot-cli"
    program = "copilot"
    busy_signs = ("esc interrupt", "esc edit prompt")

    def configure(self):
        self.project.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "m",
        }
        self.settings(".copilot/config.json", {"trustedFolders": [str(self.project.root)]})

    def chat(self, prompt):
        return Terminal(self.project, f"{self.project.tmp}/bin/copilot --allow-all -i '{prompt}'")

    def arguments(self, prompt, session, is_new):
        return ["--allow-all", *(["--resume", session] if session else []), "-p", prompt]

    def write(self, name):
        return "create", {"path": str(self.project.root / name), "file_text": "x\n"}

    def shell(self, command, **arguments):
        return "bash", {"command": command, "description": "a command", **arguments}


class QwenCode(Agent):
    name = package = "qwen-code"
    program = "qwen"
    busy_signs = ("esc to cancel",)

    def configure(self):
        (self.project.tmp / "bin/node").symlink_to(installed("node"))
        self.project.env |= {
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_MODEL": "m",
        }
        values = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            # Each of these asks the model something of its own after a turn.
            "memory": {"enableManagedAutoMemory": False},
            "ui": {"enableFollowupSuggestions": False},
        }
        self.settings(".qwen/settings.json", values)

    def chat(self, prompt):
        return Terminal(self.project, f"{self.project.tmp}/bin/qwen --yolo -i '{prompt}'")

    def arguments(self, prompt, session, is_new):
        return [
            "--yolo",
            *(["--session-id" if is_new else "--resume", session] if session else []),
            "-p",
            prompt,
        ]

    def write(self, name):
        return "write_file", {"file_path": str(self.project.root / name), "content": "x\n"}

    def shell(self, command, **arguments):
        return "run_shell_command", {"command": command, **arguments}
