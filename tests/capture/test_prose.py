from keptwell.capture.prose import opening, steps_left, summary


def test_a_summary_keeps_the_cause_and_the_question_and_drops_praise_code_and_tables():
    filler = "".join(f"- Touched helper number {n} in passing\n" for n in range(30))
    reply = (
        "Perfect! Here's a summary of the changes:\n\n## Changes\n**Uploads** now retry. See [up.py](/a/up.py):\n"
        f"```python\nretry()\n```\n| a | b |\n{filler}\n"
        "I tried streaming first, but the proxy buffers.\n\nShall I commit?"
    )
    assert summary(reply, 120) == (
        "Uploads now retry. See up.py: `retry()`. I tried streaming first, but the proxy buffers. Shall I commit?"
    )


def test_words_that_only_lead_into_a_block_of_code_go_with_it():
    assert (
        summary("It is fixed. Verified with:\n\n```sh\nmake\nmake test\n```\n\nRerun it.", 99)
        == "It is fixed. Rerun it."
    )


def test_a_request_is_what_was_typed_around_a_paste():
    log = "".join(f"12:00:{n:02} worker failed\n" for n in range(60))
    assert opening(f"$ make deploy\n{log}why does this hang?", 100) == "why does this hang?"
    assert opening("Implement the following plan:\n\n# Move the jobs to SQS\n\n## Context\nRedis drops them.", 99) == (
        "Move the jobs to SQS. Redis drops them."
    )
    assert opening(log, 30) == "12:00:00 worker failed.…"


def test_steps_that_a_reply_leaves():
    assert steps_left("Done so far.\n\n**Remaining:**\n1. Cap retries\n   - at five\n2. Docs\n\nNotes:\n- none") == [
        "Cap retries",
        "Docs",
    ]
    assert steps_left("Rebased. Next: force-push the branch.") == ["force-push the branch."]
    assert steps_left("The next release is in May.\n- Changed a.py") == []
