"""Which program sent a payload. Agents load or import each other's settings, so a hook's name does not tell."""

from __future__ import annotations

import os

from .base import Environ, Payload, text

_SESSION_VARIABLES = {
    "CLAUDE_CODE_SESSION_ID": "claude-code",
    "QWEN_CODE_SESSION_ID": "qwen-code",
    "GEMINI_SESSION_ID": "gemini-cli",
}
# The first that a payload has decides.
_TELLING_FIELDS = {
    "cursor_version": "cursor",
    "conversation_id": "cursor",
    "turn_id": "codex",
    "timestamp": "gemini-cli",  # VS Code too, but it does not load Gemini's settings
    "prompt_id": "claude-code",
}


def sender_of(payload: Payload, environ: Environ) -> str | None:
    """None if nothing tells."""
    session = text(payload, "session_id")
    for variable, sender in _SESSION_VARIABLES.items():
        # The variable alone proves nothing: an agent started in another's shell inherits it.
        if session and session == environ.get(variable):
            return sender
    # Copilot CLI gives this to its hooks and not to its shell, so no other agent inherits it.
    if "COPILOT_PROJECT_DIR" in environ:
        return "copilot-cli"
    for name, sender in _TELLING_FIELDS.items():
        if name in payload:
            return sender
    # The end of a Codex session differs in nothing but its transcript's name.
    if os.path.basename(text(payload, "transcript_path")).startswith("rollout-"):
        return "codex"
    return None
