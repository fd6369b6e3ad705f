"""The CPU time and peak memory of a backfill with all its jobs, beside an earlier Keptwell and with more sessions.

Takes a folder of real sessions whose paths start with /work-tree.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

UUID = re.compile(r"\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{10})[0-9a-f]{2}\b")
YEAR = re.compile(r'"(20\d\d)(?=-\d\d-\d\dT)')


def backfill(folder: Path) -> None:
    """Run in a process of its own, under either version, so it uses only what both have."""
    from keptwell import Memory
    from keptwell.settings import Settings

    with Memory.open(cwd=folder / "project", settings=Settings.load(folder / "home", {})) as memory:
        report = memory.capture.backfill(folder / "transcripts")
        reading = sum(os.times()[:4])
        memory.wait()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    counts = {name: getattr(report, name, 0) for name in ("transcripts", "turns", "episodes")}
    print(json.dumps({"seconds": sum(os.times()[:4]), "reading": reading, "megabytes": peak, **counts}))


def measure(label: str, python: str, sessions: Path, copies: int = 1) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        subprocess.run(["git", "init", "-q", folder / "project"], check=True)
        (folder / "transcripts").mkdir()
        for number, file in enumerate(sorted(sessions.rglob("*.jsonl"))):
            text = file.read_text("utf-8").replace("/work-tree", str(folder / "project"))
            for copy in range(copies):
                (folder / "transcripts" / f"{copy}-{number}.jsonl").write_text(_as_another(text, copy), "utf-8")
        done = subprocess.run([python, "-P", __file__, "--in", folder], stdout=subprocess.PIPE, check=True)
    found: dict[str, float] = json.loads(done.stdout)
    print(
        "{}: {seconds:.1f} s of CPU, {reading:.1f} of them before the jobs; {megabytes:.0f} MB at most; "
        "{transcripts} transcripts, {turns} turns, {episodes} episodes".format(label, **found)
    )
    return found


def _as_another(transcript: str, copy: int) -> str:
    """The same session with other ids and in an earlier year, so that none of it is known already."""
    if not copy:
        return transcript
    return YEAR.sub(lambda year: f'"{int(year[1]) - copy}', UUID.sub(rf"\g<1>{copy:02x}", transcript))


def main() -> None:
    if sys.argv[1:2] == ["--in"]:
        return backfill(Path(sys.argv[2]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--baseline", metavar="PYTHON", help="an interpreter that has the earlier Keptwell")
    parser.add_argument("--times", type=int, metavar="N", help="also backfill N copies of each session")
    given = parser.parse_args()
    ours = measure("Keptwell", sys.executable, given.sessions)
    if given.baseline:
        theirs = measure("Baseline", given.baseline, given.sessions)
        print(f"Keptwell takes {ours['seconds'] / theirs['seconds']:.2f} of the baseline's CPU time")
    if given.times:
        more = measure(f"{given.times} times the sessions", sys.executable, given.sessions, given.times)
        time, memory = (more[name] / ours[name] for name in ("seconds", "megabytes"))
        print(f"That is {time:.1f} times the CPU time and {memory:.2f} times the memory")
    return None


if __name__ == "__main__":
    main()
