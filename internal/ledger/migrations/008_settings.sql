-- What only one engine reads has a key of its own in a job's spec, and the size of its arrays is no longer among a cluster's settings.
UPDATE specs
SET spec = json_patch(json_remove(spec, '$.job.cloud.pipeline', '$.job.cloud.fittings'), json_object('job', json_object(
    'pipeline', spec -> '$.job.cloud.pipeline',
    'vm_options', spec -> '$.job.cloud.fittings',
    'array', iif(spec -> '$.job.cluster' IS NULL, NULL, coalesce(spec ->> '$.job.cluster.array', 0))
)))
WHERE coalesce(spec -> '$.job.cloud.pipeline', spec -> '$.job.cloud.fittings', spec -> '$.job.cluster') IS NOT NULL;
