"""The command line and host functions of an ejected skill."""

import argparse
import json
import os
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

from keptwell.skills.standalone.effects import DEFAULT_SECONDS, Folder, Stop, fail, fitting, permit_command, run_program
from keptwell.skills.standalone.shapes import from_text, from_typed

HOST_FUNCTIONS = ("run", "kw_step", "kw_deliver", "kw_slot", "kw_agent", "kw_ask", "kw_call")
FOLDER_FUNCTIONS = ("read_text", "write_text", "exists", "list_files")
MODEL_SECONDS = 300


class Script:
    """`skills` holds each skill's facts by signature, and `names` is the script's globals."""

    def __init__(self, skills: dict[str, Any], names: dict[str, Any], options: argparse.Namespace) -> None:
        self.skills, self.names, self.options = skills, names, options
        self.answers: dict[str, list[str]] = {}
        for step, _, value in (each.partition("=") for each in options.answer):
            self.answers.setdefault(step, []).append(value)
        self.started = time.time()
        self.step = ""

    def perform(self, signature: str, inputs: dict[str, Any]) -> dict[str, Any]:
        self._enter(signature)
        fields = self.skill["inputs"]["properties"]
        inputs = {name: each["default"] for name, each in fields.items() if "default" in each} | inputs
        fitting(inputs, self.skill["inputs"], "inputs")
        result: dict[str, Any] = self.names[f"skill_{signature}"](inputs, self.options.task, [])
        fitting(result["outputs"], self.skill["outputs"], "outputs")
        return result

    def _enter(self, signature: str) -> None:
        self.signature, self.skill = signature, self.skills[signature]
        self.folder = Folder(Path.cwd(), self.skill["read"], self.skill["write"])
        self.names |= {name: getattr(self, name) for name in HOST_FUNCTIONS} | {"kw_fail": fail}
        self.names |= {name: getattr(self.folder, name) for name in FOLDER_FUNCTIONS}

    def run(self, argv: list[str], cwd: str = ".", timeout: float = DEFAULT_SECONDS) -> dict[str, Any]:
        permit_command(argv, self.skill["commands"])
        return run_program(argv, self.folder.locate(cwd), timeout)

    def kw_step(self, step: str) -> None:
        self.step = step

    def kw_deliver(self, path: str) -> None:
        file = self.folder.locate(path)
        if not file.exists() or file.stat().st_mtime < self.started - 2:
            raise Stop(f"the deliverable {path} was not written")

    def kw_slot(self, step: str, prompt: str) -> Any:
        if self.options.model_url and step not in self.answers:
            facts = self.skill["steps"][step]
            answer = _complete(self.options, f"{prompt}{facts['rules']}", facts["schema"])
            return fitting(answer, facts["schema"], "the model's answer")
        return self.kw_ask(step, prompt)

    def kw_agent(self, step: str, prompt: str, siblings: list[str]) -> Any:
        """The script has no tool loop: whoever runs it does this step's work."""
        return self.kw_ask(step, prompt)

    def kw_ask(self, step: str, question: str) -> Any:
        facts = self.skill["steps"][step]
        schema = facts["schema"]
        if given := self.answers.get(step):
            text = given.pop(0)
        else:
            print(f"{question}{facts['rules']}\nAnswer to fit {json.dumps(schema)}:", file=sys.stderr)
            if not (text := sys.stdin.readline()):
                raise Stop(f"there is no answer. Give --answer {step}=VALUE, or --model-url for a slot")
        return fitting(from_typed(text.strip(), schema), schema, "the answer")

    def kw_call(self, step: str, inputs: dict[str, Any]) -> Any:
        caller = self.signature
        if caller != next(iter(self.skills)):
            raise Stop("a skill that was called by another cannot call a third")
        outputs = self.perform(self.skill["steps"][step]["skill"], inputs)["outputs"]
        self._enter(caller)
        return outputs


def _complete(options: argparse.Namespace, prompt: str, schema: dict[str, Any]) -> Any:
    """Ask an OpenAI-compatible server. Some take only an object as the schema, hence the wrapper."""
    wrapped = {"type": "object", "properties": {"value": schema}, "required": ["value"]}
    body = {
        "model": options.model,
        "messages": [{"role": "user", "content": f"{prompt}\n\nAnswer in JSON that fits {json.dumps(wrapped)}"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": wrapped}},
    }
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("SKILL_MODEL_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    try:
        url = f"{options.model_url.rstrip('/')}/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request, timeout=MODEL_SECONDS) as response:
            return json.loads(json.load(response)["choices"][0]["message"]["content"])["value"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Stop(f"the model gave no usable answer: {error}") from None


def _read_options(skill: dict[str, Any]) -> argparse.Namespace:
    takes = json.dumps(skill["inputs"]["properties"], indent=2)
    parser = argparse.ArgumentParser(
        description=skill["intent"], epilog=f"inputs: {takes}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", nargs="?", default="", help="the request, in words")
    parser.add_argument("-i", "--input", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--answer", action="append", default=[], metavar="STEP=VALUE", help="else read from stdin")
    parser.add_argument("--model-url", help="an OpenAI-compatible server for slots; its key is $SKILL_MODEL_KEY")
    parser.add_argument("--model", default="default", help="the model's name on that server")
    return parser.parse_args()


def command_line(skills: dict[str, Any], names: dict[str, Any]) -> None:
    """Run the first of `skills`, and print its outputs and summary as JSON."""
    signature = next(iter(skills))
    options = _read_options(skills[signature])
    fields = skills[signature]["inputs"]["properties"]
    pairs = (each.partition("=") for each in options.input)
    inputs = {name: from_text(value, fields.get(name, {"type": "string"})) for name, _, value in pairs}
    script = Script(skills, names, options)
    try:
        print(json.dumps(script.perform(signature, inputs), indent=2))
    except (Stop, Exception) as error:
        sys.exit(f"{signature} failed{f' at step {script.step}' if script.step else ''}: {error}")
