"""The scripted model behind the real clients, which stream: Anthropic's Messages and OpenAI's Responses."""

import json

from scripted_model import Call, ScriptedModel

TOKENS = {"input_tokens": 50, "output_tokens": 5}


class StreamingModel(ScriptedModel):
    """A Call names one of Keptwell's tools or, capitalised, one of Claude Code's. After the script comes "Done."."""

    def respond(self, path, request):
        if not path.endswith(("/messages", "/responses")):
            return 404, {}
        self.requests.append(request)
        # Claude Code also makes side requests, without tools, which are no part of the conversation.
        in_conversation = path.endswith("/responses") or request.get("tools")
        answer = self.answers.popleft() if self.answers and in_conversation else "Done."
        events = _claude_events if path.endswith("/messages") else _codex_events
        stream = events(f"turn{len(self.requests)}", answer)
        return 200, "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n" for kind, body in stream)


def _claude_events(id, answer):
    if isinstance(answer, Call):
        name = answer.tool if answer.tool[0].isupper() else f"mcp__keptwell__{answer.tool}"
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}, "end_turn"
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield "message_start", {"message": message | {"usage": TOKENS}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": TOKENS}
    yield "message_stop", {}


def _codex_events(id, answer):
    if isinstance(answer, Call):
        item = {"type": "function_call", "call_id": f"call_{id}", "namespace": "mcp__keptwell", "name": answer.tool}
        item["arguments"] = json.dumps(answer.arguments)
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    yield "response.created", {"response": {"id": id}}
    yield "response.output_item.done", {"output_index": 0, "item": item | {"id": f"item_{id}"}}
    yield "response.completed", {"response": {"id": id, "usage": TOKENS | {"total_tokens": 55}}}
