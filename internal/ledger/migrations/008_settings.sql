-- What only one engine reads has a key of its own in a job's spec, and the size of its arrays is no longer among a cluster's settings.
-- A trigger moves them, as a supervisor that an earlier release started may write its specs again after this.
CREATE TRIGGER upgrade_spec AFTER INSERT ON specs
WHEN coalesce(NEW.spec -> '$.job.cloud.pipeline', NEW.spec -> '$.job.cloud.fittings') IS NOT NULL
    OR NEW.spec -> '$.job.cluster' IS NOT NULL AND NEW.spec -> '$.job.array' IS NULL
BEGIN
    UPDATE specs
    SET spec = json_patch(json_remove(spec, '$.job.cloud.pipeline', '$.job.cloud.fittings'), json_object('job', json_object(
        'pipeline', spec -> '$.job.cloud.pipeline',
        'vm_options', spec -> '$.job.cloud.fittings',
        'array', iif(spec -> '$.job.cluster' IS NULL, NULL, coalesce(spec ->> '$.job.cluster.array', 0))
    )))
    WHERE run = NEW.run AND position = NEW.position;
END;

INSERT OR REPLACE INTO specs SELECT * FROM specs;
