-- Orders to cancel single tasks. Each holds for one round, so a resume runs those tasks again.
CREATE TABLE withdrawals (
    id    INTEGER PRIMARY KEY,
    run   TEXT NOT NULL REFERENCES runs (id),
    round INTEGER NOT NULL,
    job   INTEGER NOT NULL,
    task  INTEGER NOT NULL,
    time  INTEGER NOT NULL,
    UNIQUE (run, round, job, task)
) STRICT;

CREATE INDEX withdrawals_by_age ON withdrawals (run, id);
