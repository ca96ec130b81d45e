-- Sightings outside the delivery's month.
SELECT * FROM sightings
WHERE second < epoch(getvariable('since'))::BIGINT OR second >= epoch(getvariable('until'))::BIGINT
