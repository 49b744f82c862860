-- Times are Unix milliseconds. A released migration is never edited: add the next one.

CREATE TABLE runs (
    id             TEXT PRIMARY KEY,
    name           TEXT NOT NULL,
    file           TEXT NOT NULL,
    engine         TEXT NOT NULL,
    state          TEXT NOT NULL,
    reason         TEXT NOT NULL DEFAULT '',
    -- The end that was asked for, while the run's attempts are being stopped.
    stop_state     TEXT NOT NULL DEFAULT '',
    stop_reason    TEXT NOT NULL DEFAULT '',
    -- Counts the resumes of an ended run. Each gives the tasks their retries anew.
    round          INTEGER NOT NULL DEFAULT 0,
    budget_usd     REAL,
    warn_on_budget INTEGER NOT NULL,
    cost_usd       REAL NOT NULL DEFAULT 0,
    supervisor_pid INTEGER NOT NULL DEFAULT 0,
    created        INTEGER NOT NULL,
    ended          INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX runs_by_age ON runs (created);

-- The counts repeat what attempts holds, so that a status costs the same for any number of tasks.
CREATE TABLE jobs (
    run       TEXT NOT NULL REFERENCES runs (id),
    position  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    state     TEXT NOT NULL,
    total     INTEGER NOT NULL,
    running   INTEGER NOT NULL DEFAULT 0,
    succeeded INTEGER NOT NULL DEFAULT 0,
    failed    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, position)
) STRICT;

-- What the job file said at launch, so that a run never depends on the file again.
CREATE TABLE specs (
    run        TEXT NOT NULL REFERENCES runs (id),
    position   INTEGER NOT NULL,
    spec       TEXT NOT NULL,
    task_table TEXT NOT NULL,
    PRIMARY KEY (run, position)
) STRICT;

CREATE TABLE attempts (
    id         INTEGER PRIMARY KEY,
    run        TEXT NOT NULL REFERENCES runs (id),
    job        INTEGER NOT NULL,
    task       INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    round      INTEGER NOT NULL,
    state      TEXT NOT NULL,
    stop_cause TEXT NOT NULL,
    handle     TEXT NOT NULL,
    exit_code  INTEGER,
    reason     TEXT NOT NULL,
    started    INTEGER NOT NULL,
    ended      INTEGER NOT NULL,
    UNIQUE (run, job, task, number)
) STRICT;

CREATE INDEX attempts_by_age ON attempts (run, id);

CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    run     TEXT NOT NULL REFERENCES runs (id),
    time    INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;

CREATE INDEX events_by_run ON events (run, id);
