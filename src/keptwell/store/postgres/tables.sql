-- What PostgreSQL adds to the shared tables of format 5, the first that was released.

CREATE TABLE keptwell_store (
    format INTEGER NOT NULL,
    -- The role that all the team's people belong to; null while the store is one person's.
    team TEXT
);
INSERT INTO keptwell_store (format) VALUES (0);

CREATE TABLE grants (
    project TEXT COLLATE "C" NOT NULL REFERENCES projects (uid) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    person TEXT COLLATE "C" NOT NULL,
    -- Where this person last had the project. On a team store it stands in for `projects.folder`.
    folder TEXT COLLATE "C",
    PRIMARY KEY (person, project)
);

-- A workspace's name and a folder's path are each person's own.
ALTER TABLE workspaces ADD owner TEXT COLLATE "C" NOT NULL DEFAULT session_user,
    DROP CONSTRAINT workspaces_pkey, ADD PRIMARY KEY (name, owner);
ALTER TABLE project_keys ADD owner TEXT COLLATE "C" NOT NULL DEFAULT session_user,
    DROP CONSTRAINT project_keys_pkey, ADD PRIMARY KEY (key, owner);

-- Only the machine that has the files can run a job, or tell that a checkout is gone.
ALTER TABLE jobs ADD machine TEXT NOT NULL DEFAULT coalesce(current_setting('keptwell.machine', true), '');
ALTER TABLE source_roots ADD machine TEXT NOT NULL DEFAULT coalesce(current_setting('keptwell.machine', true), '');
ALTER TABLE code_files ADD machine TEXT NOT NULL DEFAULT coalesce(current_setting('keptwell.machine', true), '');

-- Terms arrive ready-made, so no parser or dictionary may touch them. A tsvector holds up to a megabyte.
-- The row's place is indexed with them, so that a search fetches no row of another project. No term has a space.
CREATE FUNCTION keptwell_lexemes(terms TEXT, form TEXT, project TEXT, session TEXT) RETURNS tsvector
LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN array_to_tsvector(
        array_remove(string_to_array(
            CASE WHEN octet_length(terms) < 1000000 THEN terms ELSE left(terms, 240000) END, ' '), '')
        || array_remove(ARRAY['form ' || form, 'project ' || project, 'session ' || session], NULL));

-- The planner has no use for samples of people's words, and they would outlive a purge.
ALTER TABLE memories ALTER text SET STATISTICS 0, ALTER terms SET STATISTICS 0, ALTER meta SET STATISTICS 0;
ALTER TABLE jobs ALTER payload SET STATISTICS 0;
ALTER TABLE documents ALTER text SET STATISTICS 0, ALTER title SET STATISTICS 0;

-- The column has no fixed dimension. Each model gets a partial HNSW index of its own, from `keptwell_index_vectors`.
CREATE TABLE vectors (
    memory_id BIGINT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    model TEXT COLLATE "C" NOT NULL,
    -- Who embedded it: a teammate with another model embeds the shared rows again.
    owner TEXT COLLATE "C" NOT NULL DEFAULT session_user,
    vector halfvec NOT NULL,
    PRIMARY KEY (memory_id, model)
);
ALTER TABLE vectors ALTER vector SET STATISTICS 0;
