"""A loopback server that speaks the OpenAI and Anthropic protocols, with scripted answers.

with ScriptedModel("Hello", {"facts": []}, Call("search", query="npm"), Status(500)) as model:
    monkeypatch.setenv("KEPTWELL_SMALL_MODEL", model.name)

Each request takes the next answer; then `otherwise`, or a 400 if there is none. An answer is text, a JSON
value, a Call, a Status, a CutOff, or a function from the request's body to one of those.
Keptwell asks a second time after an unusable answer, and three times in all after a 429 or 5xx.
"""

import json
import random
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Call:
    """The model calls a tool."""

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


@dataclass
class Status:
    """The server fails."""

    code: int
    message: str = "scripted failure"


@dataclass
class CutOff:
    """The model runs out of tokens."""

    text: str


class ScriptedModel:
    def __init__(self, *answers, otherwise=None, dimensions=8):
        self.answers = deque(answers)
        self.otherwise = otherwise
        self.dimensions = dimensions
        self.requests = []
        self.headers = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.name = f"openai:scripted@{self.url}/v1"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def say(self, *answers):
        self.answers.extend(answers)

    @property
    def prompts(self):
        """For each chat request, the text of all its messages."""
        chats = [request["messages"] for request in self.requests if "messages" in request]
        return ["\n".join(str(message.get("content") or "") for message in chat) for chat in chats]

    def respond(self, path, request):
        self.requests.append(request)
        answer = self.answers.popleft() if self.answers else self.otherwise
        answer = answer(request) if callable(answer) else answer
        if path.endswith("/embeddings") and not isinstance(answer, Status):
            return 200, answer or self._embeddings(request)
        if answer is None:
            answer = Status(400, "the script has no more answers")
        if isinstance(answer, Status):
            return answer.code, {"type": "error", "error": {"type": "error", "message": answer.message}}
        text = answer.text if isinstance(answer, CutOff) else answer
        text = None if isinstance(answer, Call) else text if isinstance(text, str) else json.dumps(text)
        write = _chat_completion if path.endswith("/chat/completions") else _anthropic_message
        return 200, write(f"call_{len(self.requests)}", answer, text, len(json.dumps(request)) // 4)

    def _embeddings(self, request):
        seeds = [random.Random(request["model"] + text) for text in request["input"]]
        rows = [[seed.gauss() for _ in range(self.dimensions)] for seed in seeds]
        return {"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)]}


def _chat_completion(id, answer, text, tokens):
    message = {"role": "assistant", "content": text}
    if isinstance(answer, Call):
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        message["tool_calls"] = [{"id": id, "type": "function", "function": function}]
    reason = {Call: "tool_calls", CutOff: "length"}.get(type(answer), "stop")
    return {
        "id": id,
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
    }


def _anthropic_message(id, answer, text, tokens):
    block = {"type": "text", "text": text}
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": id, "name": answer.tool, "input": answer.arguments}
    return {
        "id": id,
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [block],
        "stop_reason": {Call: "tool_use", CutOff: "max_tokens"}.get(type(answer), "end_turn"),
        "usage": {"input_tokens": tokens, "output_tokens": 10},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.model.headers.append(self.headers)
        status, reply = self.server.model.respond(self.path.partition("?")[0], request)
        streamed = isinstance(reply, str)
        body = (reply if streamed else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
