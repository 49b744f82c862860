-- What a run was launched from, as JSON: its file's digest, the options of its check, and the environment that its tasks inherit.
CREATE TABLE origins (
    run    TEXT PRIMARY KEY REFERENCES runs (id),
    origin TEXT NOT NULL
) STRICT;
