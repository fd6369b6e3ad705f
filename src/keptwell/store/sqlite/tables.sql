-- The vectors, and how a process learns that its copy of a row is out of date. This is run again after every migration.

CREATE TABLE IF NOT EXISTS vectors (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id INTEGER NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (memory_id, model)
);

-- Counts the changes after which a process must read afresh its copy of the rows' places and terms, or of the vectors.
CREATE TABLE IF NOT EXISTS layout (revision INTEGER NOT NULL, vector_revision INTEGER NOT NULL);
INSERT INTO layout SELECT 0, 0 WHERE NOT EXISTS (SELECT 1 FROM layout);

-- A live episode is rewritten at every turn, so it is listed here, and spares the readers from starting afresh.
CREATE TABLE IF NOT EXISTS rewritten (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id INTEGER NOT NULL UNIQUE REFERENCES memories (id) ON DELETE CASCADE
);

DROP TRIGGER IF EXISTS layout_move;
CREATE TRIGGER layout_move AFTER UPDATE OF workspace, project, form, origin, terms ON memories BEGIN
    UPDATE layout SET revision = revision + 1
    WHERE new.form <> 'episode' OR new.workspace <> old.workspace OR new.project <> old.project OR new.origin <> old.origin;
    DELETE FROM rewritten WHERE memory_id = new.id;
    INSERT INTO rewritten (memory_id) SELECT new.id WHERE new.form = 'episode';
END;
