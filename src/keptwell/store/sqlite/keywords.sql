-- The keyword index. It is derived from `memories`, and `reindex` runs this again.

-- Terms arrive ready-made and separated by spaces. Ranking is done outside FTS5, so it keeps no positions.
CREATE VIRTUAL TABLE keywords USING fts5 (
    terms,
    content = 'memories',
    content_rowid = 'id',
    tokenize = "ascii tokenchars '-+#.?=!&|<>:'",
    detail = none,
    columnsize = 0
);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);

-- New rows are indexed in batches by the code: a trigger would flush the index once per row.
CREATE TRIGGER keywords_delete AFTER DELETE ON memories BEGIN
    INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
CREATE TRIGGER keywords_update AFTER UPDATE OF terms ON memories BEGIN
    INSERT INTO keywords (keywords, rowid, terms) VALUES ('delete', old.id, old.terms);
    INSERT INTO keywords (rowid, terms) VALUES (new.id, new.terms);
END;
