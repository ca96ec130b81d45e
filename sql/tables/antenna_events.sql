-- From `sightings`: how many events each antenna had.
SELECT antenna, count(*) AS events FROM sightings GROUP BY antenna
