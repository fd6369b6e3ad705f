from concurrent.futures import ThreadPoolExecutor

from keptwell.store import jobs


def claim_all(memory):
    return [job.id for job in iter(lambda: jobs.claim(memory.context.db, "host:1"), None)]


def test_each_job_is_claimed_once(url, machine, home):
    workers = [machine(url, home=home) for _ in range(4)]
    queued = [workers[0].context.enqueue("sources.topics") for _ in range(30)]
    with ThreadPoolExecutor(len(workers)) as pool:
        assert sorted(job for claimed in pool.map(claim_all, workers) for job in claimed) == queued


def test_a_job_runs_only_on_the_machine_that_queued_it(url, machine):
    laptop, desktop = machine(url), machine(url)
    queued = [laptop.context.enqueue("sources.folder"), laptop.context.enqueue("facts.embed", once=True)]
    own = desktop.context.enqueue("facts.embed", once=True)
    assert claim_all(desktop) == [own]
    assert claim_all(laptop) == queued
    # Two containers can have one host name and one process id.
    jobs.release(desktop.context.db, "host:1")
    assert laptop.status().jobs == {"queued": 0, "running": 2, "failed": 0}


def test_another_machine_takes_over_only_old_jobs_that_need_no_files(url, machine):
    laptop, desktop = machine(url), machine(url)
    _, portable = laptop.context.enqueue("sources.folder"), laptop.context.enqueue("facts.settle")
    laptop.context.db.execute("UPDATE jobs SET created_at = created_at - ?", [2 * 86_400_000_000])
    assert claim_all(desktop) == [portable]


def test_a_worker_that_outlived_its_lease_does_not_fail_the_next_ones_job(url, machine):
    memory = machine(url)
    db = memory.context.db
    memory.context.enqueue("sources.folder")
    slow = jobs.claim(db, "host:1")
    db.execute("UPDATE jobs SET due_at = 0")
    assert jobs.claim(db, "host:2").id == slow.id
    jobs.fail(db, slow, "late")
    assert jobs.workers(db) == ["host:2"]
