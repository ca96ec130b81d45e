-- A trial is a build that is never published: see `hearthline.trial`. The views of this schema are
-- derived from those of `analytics`, by `hearthline.warehouse.trial_views`.
CREATE SCHEMA IF NOT EXISTS trial;

ALTER TABLE hearthline.builds DROP CONSTRAINT builds_state_check, ADD CONSTRAINT builds_state_check
CHECK (state IN (
    'running', 'waiting', 'refused', 'crashed', 'published', 'withdrawn', 'superseded', 'trying', 'tried'
));
CREATE UNIQUE INDEX one_trial ON hearthline.builds (state) WHERE state = 'tried';

-- What `published` and `served` are to `analytics`: the one build that `trial` shows.
CREATE VIEW hearthline.tried AS
SELECT
    b.month, b.id AS build_id,
    b.previous_id IS DISTINCT FROM earlier.build_id OR earlier.is_stale IS TRUE AS is_stale
FROM hearthline.builds AS b
LEFT JOIN LATERAL (
    SELECT build_id, is_stale FROM hearthline.served WHERE month < b.month ORDER BY month DESC LIMIT 1
) AS earlier ON true
WHERE b.state = 'tried';
