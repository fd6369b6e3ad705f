-- A document's chunks are the rows of `memories` whose `source` is its uid.
CREATE TABLE documents (
    uid TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL,
    -- file, url or content
    channel TEXT NOT NULL,
    -- A path (relative if the file is in the project), a URL, or the name given to inline content.
    name TEXT NOT NULL,
    title TEXT NOT NULL,
    source_type TEXT NOT NULL,
    lang TEXT NOT NULL,
    layer TEXT,
    kind TEXT,
    domain TEXT,
    topics TEXT NOT NULL,
    chunks INTEGER NOT NULL,
    characters INTEGER NOT NULL,
    -- Of the bytes as they came, to tell whether they need reading again.
    digest TEXT NOT NULL,
    -- What a refresh needs: the options of the ingest, and a URL's validators.
    meta TEXT NOT NULL,
    modified_at BIGINT NOT NULL,
    ingested_at BIGINT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX documents_name ON documents (workspace, project, name);

-- Which version of a file each checkout has. Worktrees share a document for as long as their files are the same.
-- `checkout` is the top folder, or empty for a file outside the project.
CREATE TABLE document_views (
    document TEXT NOT NULL REFERENCES documents (uid) ON DELETE CASCADE,
    checkout TEXT NOT NULL,
    stamp TEXT NOT NULL,
    PRIMARY KEY (document, checkout)
);

-- The files and folders that were ingested, which a refresh walks again. An empty `path` is the whole checkout.
CREATE TABLE source_roots (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    checkout TEXT NOT NULL,
    path TEXT NOT NULL,
    options TEXT NOT NULL,
    -- The files that could not be read last time, each with the reason.
    failed TEXT NOT NULL,
    indexed_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, project, owner, checkout, path)
);

-- Hashes of purged spans, so that reading their file again does not bring them back.
CREATE TABLE erasures (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL,
    digest TEXT NOT NULL,
    opening INTEGER NOT NULL,
    words INTEGER NOT NULL,
    PRIMARY KEY (workspace, project, owner, digest)
);

-- The index behind `ask`. It is derived from the checkout and holds hashed terms, no text.
CREATE TABLE code_files (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    owner TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    checkout TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    indexed_at BIGINT NOT NULL,
    profile {bytes} NOT NULL,
    PRIMARY KEY (workspace, project, owner, checkout, path)
);
