"""Agent programs. Each is one module behind the interface in `base`."""

NAMES = ("dsh", "claude-code", "codex", "gemini-cli", "opencode", "copilot-cli", "qwen-code")
