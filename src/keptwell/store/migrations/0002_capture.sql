-- Both tables hold hashes and no text. They outlive the memories that came from them,
-- so that reading a transcript again brings back nothing that was purged.

-- How far each transcript has been read.
CREATE TABLE capture_places (
    owner TEXT NOT NULL,
    file TEXT NOT NULL,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    bytes_read BIGINT NOT NULL,
    seal TEXT NOT NULL,
    PRIMARY KEY (owner, file)
);

-- The messages, fixes and commits that have been taken in.
CREATE TABLE capture_marks (
    owner TEXT NOT NULL,
    mark TEXT NOT NULL,
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    visibility TEXT NOT NULL DEFAULT 'private',
    marked_at BIGINT NOT NULL,
    PRIMARY KEY (owner, mark)
);
CREATE INDEX capture_marks_time ON capture_marks (owner, marked_at);
