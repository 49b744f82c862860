-- Folders of unpublished outputs, and of the files that outputs replaced.
CREATE TABLE kept (
    run      TEXT NOT NULL REFERENCES runs (id),
    kind     TEXT NOT NULL,
    -- Counts a run's folders of one kind from 1, so that a status costs the same for any number of them.
    number   INTEGER NOT NULL,
    job      INTEGER NOT NULL,
    task     INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    location TEXT NOT NULL,
    PRIMARY KEY (run, kind, number)
) STRICT, WITHOUT ROWID;
