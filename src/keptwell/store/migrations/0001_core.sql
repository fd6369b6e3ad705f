-- Each engine fills in {id} (a key that is never reused), {bytes} and {float}.
-- Times are microseconds since 1970. `owner` is empty on a single person's store.

CREATE TABLE workspaces (
    name TEXT PRIMARY KEY,
    created_at BIGINT NOT NULL
);

CREATE TABLE projects (
    uid TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    folder TEXT,
    merged_into TEXT,
    created_at BIGINT NOT NULL
);

CREATE TABLE project_keys (
    key TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects (uid) ON DELETE CASCADE
);

CREATE TABLE sessions (
    workspace TEXT NOT NULL,
    owner TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT,
    visibility TEXT NOT NULL DEFAULT 'private',
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    PRIMARY KEY (workspace, owner, session)
);

CREATE TABLE memories (
    id {id},
    uid TEXT NOT NULL UNIQUE,
    form TEXT NOT NULL,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL,
    session TEXT,
    agent TEXT,
    origin TEXT NOT NULL,
    speaker TEXT,
    source TEXT,
    position INTEGER,
    type TEXT NOT NULL,
    confidence {float} NOT NULL,
    vital INTEGER NOT NULL,
    lang TEXT,
    layer TEXT,
    kind TEXT,
    domain TEXT,
    recorded_at BIGINT NOT NULL,
    valid_from BIGINT NOT NULL,
    -- The last time it was said: a repeat moves this on, and "newer" compares it.
    said_at BIGINT NOT NULL,
    valid_to BIGINT,
    ended TEXT,
    superseded_by BIGINT REFERENCES memories (id) ON DELETE SET NULL,
    uses INTEGER NOT NULL DEFAULT 0,
    used_at BIGINT,
    tags TEXT NOT NULL,
    meta TEXT NOT NULL,
    -- These three are derived from the text.
    fingerprint TEXT NOT NULL,
    length INTEGER NOT NULL,
    terms TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX memories_shelf ON memories (workspace, project, form, valid_from, length, ended, origin);
CREATE INDEX memories_type ON memories (workspace, project, type, valid_from) WHERE form = 'fact';
CREATE INDEX memories_vital ON memories (workspace, project) WHERE vital = 1;
CREATE INDEX memories_fingerprint ON memories (fingerprint) WHERE form = 'fact';
CREATE INDEX memories_session ON memories (session, position) WHERE session IS NOT NULL;
CREATE INDEX memories_source ON memories (source, position) WHERE source IS NOT NULL;
CREATE INDEX memories_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;

CREATE TABLE citations (
    id {id},
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    cited_id BIGINT REFERENCES memories (id) ON DELETE SET NULL,
    span_start INTEGER,
    span_end INTEGER,
    source TEXT,
    session TEXT,
    agent TEXT,
    origin TEXT NOT NULL,
    said_at BIGINT NOT NULL
);
CREATE INDEX citations_memory ON citations (memory_id);
CREATE INDEX citations_cited ON citations (cited_id) WHERE cited_id IS NOT NULL;

CREATE TABLE conflicts (
    first_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    second_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    -- 1 once someone has said that both hold.
    kept INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (first_id, second_id)
);
CREATE INDEX conflicts_second ON conflicts (second_id);

CREATE TABLE used_together (
    first_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    second_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    times INTEGER NOT NULL,
    PRIMARY KEY (first_id, second_id)
);
CREATE INDEX used_together_second ON used_together (second_id);

CREATE TABLE tombstones (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, project, fingerprint, owner)
);

CREATE TABLE pods (
    id {id},
    uid TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL,
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    meta TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE pod_members (
    pod_id BIGINT NOT NULL REFERENCES pods (id) ON DELETE CASCADE,
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    PRIMARY KEY (pod_id, memory_id)
);
CREATE INDEX pod_members_memory ON pod_members (memory_id);

CREATE TABLE jobs (
    id {id},
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    session TEXT,
    agent TEXT,
    cwd TEXT,
    -- queued, running or failed; a finished job is deleted.
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- When a failed job is tried again, or a running one counts as abandoned.
    due_at BIGINT NOT NULL,
    worker TEXT,
    error TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX jobs_kind ON jobs (kind, state);
