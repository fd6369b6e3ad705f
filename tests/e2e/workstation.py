"""A developer's machine with the real Claude Code and Codex on it, both talking to a scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import tomlkit

SECONDS = 120
NOT_A_KEY = "not-a-real-key"


class Workstation:
    def __init__(self, folder, project, model):
        self.user = folder / "Test User (é)"
        self.project = project
        self.model = model
        self.codex_config = self.user / ".codex/config.toml"
        for client in (".claude", ".codex"):
            (self.user / client).mkdir(parents=True)
        provider = {
            "name": "scripted",
            "base_url": f"{model.url}/v1",
            "wire_api": "responses",
            "env_key": "SCRIPTED_KEY",
        }
        config = {
            "model_provider": "scripted",
            "model_providers": {"scripted": provider},
            "analytics": {"enabled": False},
        }
        self.codex_config.write_text(tomlkit.dumps(config))
        self.environment = {
            "PATH": f"{Path(os.environ['KEPTWELL_TEST_CLIENTS'], 'node_modules/.bin')}:{os.environ['PATH']}",
            "HOME": str(self.user),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TMPDIR": str(folder),
            "CLAUDE_CODE_TMPDIR": str(folder),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": NOT_A_KEY,
            "SCRIPTED_KEY": NOT_A_KEY,
            "KEPTWELL_HOOK_SECONDS": "9",  # For a busy machine. The clients allow 10.
        }

    def keptwell(self, *arguments):
        """Only this command is told where the models and the store are: the launcher must pass that on."""
        places = {"HF_HUB_CACHE": os.environ["HF_HUB_CACHE"], "KEPTWELL_HOME": str(self.user / "memory's home")}
        return self._run([sys.executable, "-m", "keptwell", *arguments], places)

    def converse(self, client, prompt, *answers, options=()):
        """Hold a new conversation, and return the requests that reached the model."""
        self.model.requests.clear()
        self.model.say(*answers)
        self._run([client, "-p" if client == "claude" else "exec", prompt, *options], {})
        assert not self.model.answers, "the conversation ended before its script did"
        return list(self.model.requests)

    def approve_codex_hooks(self):
        """Do what a user does under /hooks, and return the hooks that Codex found."""
        opening = [
            {"id": "hello", "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": "hooks", "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["codex", "app-server"], cwd=self.project, env=self.environment, **pipes) as server:
            server.stdin.write("".join(json.dumps(message) + "\n" for message in opening).encode())
            server.stdin.flush()
            reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == "hooks")
        [found] = reply["result"]["data"]
        config = tomlkit.parse(self.codex_config.read_text())
        config["hooks"] = {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}}
        self.codex_config.write_text(tomlkit.dumps(config))
        return found

    def _run(self, argv, variables):
        done = subprocess.run(
            argv,
            cwd=self.project,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=SECONDS,
        )
        assert done.returncode == 0, f"{argv}:\n{done.stdout}\n{done.stderr}"
        return done.stdout
