-- From `sightings`: those outside the delivery's month.
SELECT * FROM sightings WHERE observed_at < getvariable('since') OR observed_at >= getvariable('until')
