-- What row-level security cannot express. Made afresh with every migration. The state KW001 carries a message for users.

-- Volatile, so that it sees the grant that `keptwell_claim_project` has made within the same statement.
CREATE OR REPLACE FUNCTION keptwell_granted(uid TEXT) RETURNS BOOLEAN
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (SELECT FROM grants WHERE person = session_user AND project = uid);
END $$;

-- Saving to the project would tell the caller as much.
CREATE OR REPLACE FUNCTION keptwell_withheld(wanted TEXT) RETURNS BOOLEAN
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT team IS NOT NULL AND EXISTS (SELECT FROM projects WHERE uid = wanted) AND NOT keptwell_granted(wanted)
    FROM keptwell_store
$$;

-- Whoever has a clone can learn its project's id, and no more. Without that, they would found a second project.
CREATE OR REPLACE FUNCTION keptwell_project_of(wanted TEXT) RETURNS TEXT
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT k.project FROM project_keys AS k JOIN projects AS p ON p.uid = k.project
    WHERE k.key = wanted AND (k.owner = session_user OR NOT starts_with(k.key, 'folder:'))
    ORDER BY k.owner = session_user DESC, keptwell_granted(k.project) DESC, p.created_at, p.uid LIMIT 1
$$;

-- A new project is granted to the first person who writes to it.
CREATE OR REPLACE FUNCTION keptwell_claim_project() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    alone BOOLEAN := (SELECT team IS NULL FROM keptwell_store);
BEGIN
    IF NOT keptwell_granted(NEW.uid) THEN
        -- Under an older snapshot, a project that was made meanwhile would look new.
        IF NOT alone AND current_setting('transaction_isolation') <> 'read committed' THEN
            RAISE 'A project can be added only at the isolation level READ COMMITTED' USING ERRCODE = 'KW001';
        END IF;
        PERFORM pg_advisory_xact_lock(hashtextextended('project:' || NEW.uid, 0));
        IF NOT alone AND EXISTS (SELECT FROM projects WHERE uid = NEW.uid) AND NOT keptwell_granted(NEW.uid) THEN
            RAISE 'The project % has not been granted to you, so nothing was saved. '
                'Ask the store''s administrator to run `keptwell team grant % %`', NEW.name, session_user, NEW.uid
                USING ERRCODE = 'KW001';
        END IF;
        INSERT INTO grants (project, person) VALUES (NEW.uid, session_user) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT alone AND NEW.folder IS NOT NULL THEN
        UPDATE grants SET folder = NEW.folder WHERE person = session_user AND project = NEW.uid;
        NEW.folder := NULL;
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER claim BEFORE INSERT ON projects FOR EACH ROW EXECUTE FUNCTION keptwell_claim_project();

-- A merge would strand the rows of other people, some of which the person merging cannot see.
CREATE OR REPLACE FUNCTION keptwell_guard_merge() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF (SELECT team IS NOT NULL FROM keptwell_store) AND (
        NOT keptwell_granted(coalesce(NEW.merged_into, NEW.uid))
        OR EXISTS (SELECT FROM grants WHERE project = OLD.uid AND person <> session_user)
    ) THEN
        RAISE 'The project % is shared with other people, so it was not merged. Merge the other one into it', OLD.name
            USING ERRCODE = 'KW001';
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER guard_merge BEFORE UPDATE ON projects FOR EACH ROW
    WHEN (NEW.merged_into IS DISTINCT FROM OLD.merged_into) EXECUTE FUNCTION keptwell_guard_merge();

-- A teammate's memory can be used, ended and restored. Any other change leaves the row as it is, and so does
-- forgetting it or undoing its author's forgetting.
CREATE OR REPLACE FUNCTION keptwell_guard_memory() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    free TEXT[] := ARRAY['uses', 'used_at', 'ended', 'valid_to', 'superseded_by'];
BEGIN
    IF row_security_active(TG_RELID) AND (
        to_jsonb(NEW) - free <> to_jsonb(OLD) - free
        OR OLD.ended = 'forgotten'
        OR NEW.ended NOT IN ('superseded', 'retracted', 'outdated')
    ) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER guard BEFORE UPDATE ON memories FOR EACH ROW
    WHEN (OLD.owner <> session_user OR NEW.owner <> OLD.owner) EXECUTE FUNCTION keptwell_guard_memory();

-- When a shared fact ends or comes back, so do other people's private turns that it cites, as `refresh_cited`
-- does for the rows that the caller can see.
CREATE OR REPLACE FUNCTION keptwell_refresh_cited() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE memories AS turn SET (ended, valid_to) = (
        SELECT CASE WHEN count(*) > 0 THEN 'outdated' END,
            CASE WHEN bool_or(fact.ended = 'forgotten') THEN turn.valid_from ELSE min(fact.valid_to) END
        FROM citations AS c JOIN memories AS fact ON fact.id = c.memory_id
        WHERE c.cited_id = turn.id AND c.owner = turn.owner AND fact.ended IS NOT NULL
    )
    FROM citations AS cite
    WHERE cite.memory_id = NEW.id AND cite.owner <> session_user AND turn.id = cite.cited_id AND turn.owner = cite.owner
        AND turn.form = 'turn' AND (turn.ended IS NULL OR turn.ended = 'outdated');
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER refresh_cited AFTER UPDATE OF ended ON memories FOR EACH ROW
    WHEN (NEW.form = 'fact' AND NEW.ended IS DISTINCT FROM OLD.ended) EXECUTE FUNCTION keptwell_refresh_cited();
