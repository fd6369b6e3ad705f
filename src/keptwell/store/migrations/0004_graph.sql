-- An entity has no row of its own: it is the key (text/names.py) that its mentions share. So a name lives exactly as
-- long, and is exactly as visible, as the memories that hold it. Relations take their validity and scope from theirs.

CREATE TABLE mentions (
    id {id},
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    entity BIGINT NOT NULL,
    name TEXT NOT NULL,
    folded TEXT NOT NULL,
    type TEXT NOT NULL,
    UNIQUE (memory_id, entity)
);
CREATE INDEX mentions_entity ON mentions (entity, id);

CREATE TABLE relations (
    id {id},
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    subject BIGINT NOT NULL,
    predicate TEXT NOT NULL,
    object BIGINT NOT NULL,
    -- 1 if the memory says that the relation no longer holds.
    denied INTEGER NOT NULL,
    -- rule, model or hand. Only the first kind can be derived again from the text.
    method TEXT NOT NULL,
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    UNIQUE (memory_id, subject, predicate, object, denied)
);
CREATE INDEX relations_subject ON relations (subject, id);
CREATE INDEX relations_object ON relations (object, id);
CREATE INDEX relations_pair ON relations (subject, object);
CREATE INDEX relations_denied ON relations (subject) WHERE denied = 1;
CREATE INDEX relations_same ON relations (memory_id) WHERE predicate = 'same_as';

-- Merges and splits made by hand, as keys only. A split has itself as its target.
CREATE TABLE entity_aliases (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL DEFAULT 'global',
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    alias BIGINT NOT NULL,
    target BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, owner, alias, target)
);

CREATE TABLE anchors (
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    -- file or symbol
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    -- HEAD when the memory was saved; null if it was said elsewhere or earlier.
    base TEXT,
    -- The file in which it was first seen to exist; null until then.
    path TEXT,
    PRIMARY KEY (memory_id, kind, name)
);
