-- How many events each antenna had, for the checks.
SELECT antenna, count(*) AS events FROM sightings GROUP BY antenna
