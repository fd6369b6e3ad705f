import os

from conversations import ClaudeLog, CodexLog
from processes import eventually, fire, injected, run

from keptwell import Memory, link

RULE = "Always write commit messages in French."
SOONER = """
from keptwell.daemon import services
from keptwell.transfer import sync
services.RETRY_SECONDS = sync.SEND_SECONDS = 0.2
"""


def test_once_set_up_the_daemon_syncs_by_itself(home, repo, tmp_path, patch_daemon):
    patch_daemon(SOONER)
    folder, alone = tmp_path / "carried", os.environ | {"KEPTWELL_NO_DAEMON": "1"}
    done = run("sync", str(folder), "--encrypt", input="correct horse\n", cwd=repo, env=alone)
    assert "(encrypted)" in done.stdout
    with Memory.open(tmp_path / "other", cwd=repo) as other:
        other.remember(RULE)
        other.sync.start(folder, passphrase="correct horse")
        (home / "sync-last.json").unlink()  # as if the last sync were long ago
        assert RULE in injected(fire(CodexLog(tmp_path, repo).payload("SessionStart", source="startup")))
        assert link.status(str(home))

        fire(ClaudeLog(tmp_path, repo).user("Never push on a Friday.").payload("Stop"))
        eventually(lambda: other.sync.run() and other.search("push friday"))
    assert "Sync: last synced" in run("status", cwd=repo).stdout
