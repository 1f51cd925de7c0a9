"""A model on loopback that follows a script, in each host's wire format.

A prompt holds a tag such as [T1]. The newest tag, and the number of tool results after it, pick the next step.
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RESULT = re.compile(r'"type": "(?:tool_result|\w+_output)"|"role": "tool"|"functionResponse"')


class ScriptedModel:
    def __init__(self):
        self.script, self.requests, self.talk, self.name = {}, [], "", ""
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                frames = frames_for(self.path, model.next_step(body))
                is_stream = "generateContent" not in self.path and "count" not in self.path
                self.send_response(200)
                self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
                self.end_headers()
                for frame in frames if is_stream else ():
                    name = f"event: {frame['type']}\n" if "type" in frame else ""
                    self.wfile.write(f"{name}data: {json.dumps(frame)}\n\n".encode())
                self.wfile.write(
                    b"data: [DONE]\n\n" * ("completions" in self.path)
                    if is_stream
                    else json.dumps(frames[0]).encode()
                )

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def next_step(self, body):
        """A tool's name and arguments, or None for a closing word. A step may be a function, called now."""
        talk = json.dumps(body.get("messages") or body.get("input") or body.get("contents"))
        tags = list(re.finditer(r"\[(T(?!itle)\w+)\]", talk))  # Qwen Code's own prompt has [Title]
        if not body.get("tools") or not tags:
            return None
        self.talk, self.name = talk, body.get("model")
        self.requests.append(list(dict.fromkeys(tag[1] for tag in tags)))
        steps = self.script.get(tags[-1][1], [])[len(RESULT.findall(talk, tags[-1].end())) :]
        return (steps[0]() if callable(steps[0]) else steps[0]) if steps else None

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def frames_for(path, step):
    (name, arguments), call = step or ("", None), f"call_{uuid.uuid4().hex[:12]}"
    if "/messages" in path:
        usage = {"input_tokens": 10, "output_tokens": 5}
        block = (
            {"type": "tool_use", "id": call, "name": name, "input": {}}
            if step
            else {"type": "text", "text": ""}
        )
        delta = (
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            if step
            else {"type": "text_delta", "text": "Finished."}
        )
        message = {
            "id": f"msg_{call}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        }
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use" if step else "end_turn"},
                "usage": usage,
            },
            {"type": "message_stop"},
        ]
    if "/responses" in path:
        item = {
            "type": "message",
            "role": "assistant",
            "id": call,
            "content": [{"type": "output_text", "text": "Finished."}],
        }
        if isinstance(arguments, str):
            item = {"type": "custom_tool_call", "call_id": call, "name": name, "input": arguments}
        elif step:
            item = {
                "type": "function_call",
                "call_id": call,
                "name": name,
                "arguments": json.dumps(arguments),
            }
        return [
            {"type": "response.created", "response": {"id": call}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call}},
        ]
    if "/completions" in path:
        calls = [
            {
                "index": 0,
                "id": call,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
        ]
        deltas = [
            ({"role": "assistant"} | ({"tool_calls": calls} if step else {"content": "Finished."}), None),
            ({}, "tool_calls" if step else "stop"),
        ]
        return [
            {"id": call, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
            for delta, reason in deltas
        ]
    part = {"functionCall": {"name": name, "args": arguments}} if step else {"text": "Finished."}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]
