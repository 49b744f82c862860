CREATE TABLE teams (
    id              INTEGER PRIMARY KEY,
    name            TEXT NOT NULL UNIQUE COLLATE NOCASE,
    unit            TEXT NOT NULL,
    own_files       INTEGER NOT NULL DEFAULT 0,
    service_account TEXT NOT NULL DEFAULT '',
    bucket          TEXT NOT NULL DEFAULT ''
) STRICT;

-- Whoever has no team is an admin.
CREATE TABLE people (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    name    TEXT NOT NULL,
    team    INTEGER REFERENCES teams (id),
    created INTEGER NOT NULL
) STRICT;

-- Invitations, sign-in links, sessions and tokens, each by its SHA-256. One that is revoked or used up is deleted.
CREATE TABLE secrets (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    hash    BLOB NOT NULL UNIQUE,
    kind    TEXT NOT NULL,
    label   TEXT NOT NULL,
    person  INTEGER REFERENCES people (id) ON DELETE CASCADE,
    -- The team that an invitation is to, and how many may still take it.
    team    INTEGER REFERENCES teams (id),
    uses    INTEGER NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT;

-- The books, which are only added to. Amounts are millionths of the team's unit, and their sum is its balance.
CREATE TABLE entries (
    id     INTEGER PRIMARY KEY,
    team   INTEGER NOT NULL REFERENCES teams (id),
    time   INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    amount INTEGER NOT NULL,
    run    TEXT REFERENCES runs (id),
    round  INTEGER,
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    -- Each round of a run has one hold and one settlement at the most.
    UNIQUE (run, round, kind)
) STRICT;

CREATE INDEX entries_by_team ON entries (team, kind, amount);

CREATE TABLE templates (
    name TEXT PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE settings (
    only   INTEGER PRIMARY KEY CHECK (only = 1),
    paused INTEGER NOT NULL,
    -- JSON, or null until a team server first starts.
    policy TEXT NOT NULL
) STRICT;

INSERT INTO settings VALUES (1, 0, 'null');

ALTER TABLE runs ADD COLUMN team INTEGER REFERENCES teams (id);
ALTER TABLE runs ADD COLUMN author TEXT NOT NULL DEFAULT '';
-- A server supervises the run, and takes it up again when it restarts.
ALTER TABLE runs ADD COLUMN served INTEGER NOT NULL DEFAULT 0;
-- What the present round holds of the team's allowance, or 0.
ALTER TABLE runs ADD COLUMN held INTEGER NOT NULL DEFAULT 0;

CREATE INDEX runs_by_team ON runs (team, created) WHERE team IS NOT NULL;
CREATE INDEX runs_live ON runs (created) WHERE ended = 0;

-- How many accelerators each task counts as.
ALTER TABLE specs ADD COLUMN accelerators REAL NOT NULL DEFAULT 1;

ALTER TABLE jobs ADD COLUMN companion INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET companion = coalesce((SELECT spec ->> 'companion' FROM specs s WHERE s.run = jobs.run AND s.position = jobs.position), 0);
