-- The library belongs to a workspace: a procedure is not tied to the project where it was learnt.
CREATE TABLE skills (
    id {id},
    uid TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL DEFAULT 'global',
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'shared',
    signature TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace, signature)
);

-- Only versions that passed the gates. The highest number is the active one.
CREATE TABLE skill_versions (
    skill_id BIGINT NOT NULL REFERENCES skills (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    owner TEXT NOT NULL,
    reason TEXT NOT NULL,
    -- The request that it was written for, if any.
    task TEXT NOT NULL,
    source TEXT NOT NULL,
    ir TEXT NOT NULL,
    notes TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (skill_id, number)
);

CREATE TABLE skill_runs (
    id {id},
    uid TEXT NOT NULL UNIQUE,
    skill_id BIGINT NOT NULL REFERENCES skills (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    -- The attempt that records it, once it has ended.
    memory_id BIGINT REFERENCES memories (id) ON DELETE CASCADE,
    -- running, paused, succeeded or failed.
    status TEXT NOT NULL,
    task TEXT NOT NULL,
    summary TEXT NOT NULL DEFAULT '',
    -- JSON: outputs, steps, files and commands.
    result TEXT NOT NULL DEFAULT '{}',
    score {float},
    graded_by TEXT,
    verdict TEXT NOT NULL DEFAULT '',
    started_at BIGINT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX skill_runs_skill ON skill_runs (skill_id, started_at);
CREATE INDEX skill_runs_memory ON skill_runs (memory_id) WHERE memory_id IS NOT NULL;

-- The three tables below are one person's working state, and are never exported.

-- What a paused run needs to go on. What it has read is encrypted, under a key in the home folder.
CREATE TABLE skill_pauses (
    run_id BIGINT PRIMARY KEY REFERENCES skill_runs (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    question TEXT NOT NULL,
    state TEXT NOT NULL
);

CREATE TABLE skill_drafts (
    uid TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    reason TEXT NOT NULL,
    signature TEXT,
    -- The version that it revises, or 0.
    base INTEGER NOT NULL,
    task TEXT NOT NULL,
    source TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE skill_approvals (
    skill_id BIGINT NOT NULL REFERENCES skills (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL DEFAULT 'global',
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    digest TEXT NOT NULL,
    approved_at BIGINT NOT NULL,
    PRIMARY KEY (skill_id, owner, digest)
);
