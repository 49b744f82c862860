-- Whoever made an invitation or a link has seen it, so it goes when they do.
ALTER TABLE secrets ADD COLUMN maker INTEGER REFERENCES people (id) ON DELETE CASCADE;

-- An attempt counts the accelerators of the placement that it had, wherever its job moves later.
ALTER TABLE attempts ADD COLUMN accelerators REAL NOT NULL DEFAULT 1;
UPDATE attempts SET accelerators = coalesce((SELECT s.accelerators FROM specs s WHERE s.run = attempts.run AND s.position = attempts.job), 1)
WHERE run IN (SELECT id FROM runs WHERE team IS NOT NULL);
