-- What format 1 worked out anew each time, and format 2 stores. The frames are rows by now, and
-- every delivery has one shard.

-- Repeated rows, in the feeds that are known to have some.
DO $$
DECLARE
    found record;
BEGIN
    FOR found IN
        SELECT DISTINCT feed, delivery_id, month
        FROM hearthline.files JOIN hearthline.deliveries ON id = delivery_id WHERE repeated > 0 AND loaded
    LOOP
        EXECUTE format(
            'INSERT INTO hearthline.duplicates (delivery_id, month, shard, feed, file, file_row, reason)
            SELECT $1, $2, 0, $3, file, file_row, ''repeat'' FROM (
                SELECT file, file_row, row_number() OVER (PARTITION BY %s ORDER BY file, file_row) AS copy
                FROM hearthline.%I WHERE delivery_id = $1 AND month = $2
            ) AS copies WHERE copy > 1',
            (
                SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
                WHERE attrelid = ('hearthline.' || found.feed)::regclass AND attnum > 0
                  AND attname NOT IN ('delivery_id', 'month', 'shard', 'file', 'file_row')
            ),
            found.feed)
        USING found.delivery_id, found.month, found.feed;
    END LOOP;
END $$;
ANALYZE hearthline.duplicates;

-- The subscribers' rows that lost to another of their line.
INSERT INTO hearthline.duplicates (delivery_id, month, shard, feed, file, file_row, reason)
SELECT delivery_id, month, 0, 'subscribers', file, file_row, 'conflict' FROM (
    SELECT delivery_id, month, file, file_row, row_number() OVER (
        PARTITION BY delivery_id, key
        ORDER BY activated_on DESC NULLS LAST, line, account COLLATE "C", address COLLATE "C", machine,
            (to_jsonb(s) - 'file' - 'file_row')::text COLLATE "C"
    ) AS place
    FROM hearthline.subscribers AS s
    WHERE (delivery_id, key) IN (
        SELECT delivery_id, key FROM hearthline.subscribers GROUP BY 1, 2 HAVING count(*) > 1
    ) AND NOT EXISTS (
        SELECT FROM hearthline.duplicates AS d
        WHERE (d.delivery_id, d.feed, d.file, d.file_row) = (s.delivery_id, 'subscribers', s.file, s.file_row)
    )
) AS ranked WHERE place > 1;

-- The incoming legs of calls that have an outgoing one too.
WITH margins AS (
    SELECT delivery_id, coalesce(max((settings #>> '{window, leg_seconds}')::int), 10) AS seconds
    FROM hearthline.builds GROUP BY delivery_id
), gaps AS (
    SELECT c.*, started_at - lag(started_at, 1, started_at) OVER by_time
        > make_interval(secs => coalesce(seconds, 10)) AS opens
    FROM hearthline.cdr AS c LEFT JOIN margins USING (delivery_id)
    WHERE (delivery_id, caller_key, callee_key) IN (
        SELECT delivery_id, caller_key, callee_key FROM hearthline.cdr WHERE incoming
    ) AND NOT EXISTS (
        SELECT FROM hearthline.duplicates AS d
        WHERE (d.delivery_id, d.feed, d.file, d.file_row) = (c.delivery_id, 'cdr', c.file, c.file_row)
    )
    WINDOW by_time AS (PARTITION BY delivery_id, caller_key, callee_key, is_text ORDER BY started_at)
), bursts AS (
    SELECT *, sum(opens::int)
        OVER (PARTITION BY delivery_id, caller_key, callee_key, is_text ORDER BY started_at) AS burst
    FROM gaps
), turns AS (
    SELECT *,
        row_number() OVER (
            PARTITION BY delivery_id, caller_key, callee_key, is_text, burst, incoming
            ORDER BY started_at, duration_s, antenna COLLATE "C", callee_antenna COLLATE "C", service
        ) AS turn,
        count(*) FILTER (WHERE NOT incoming)
            OVER (PARTITION BY delivery_id, caller_key, callee_key, is_text, burst) AS outgoing
    FROM bursts
)
INSERT INTO hearthline.duplicates (delivery_id, month, shard, feed, file, file_row, reason)
SELECT delivery_id, month, 0, 'cdr', file, file_row, 'second leg' FROM turns
WHERE incoming AND turn <= outgoing;

INSERT INTO hearthline.left_out (build_id, month, key, machine)
SELECT id, b.month, key, true
FROM hearthline.builds AS b JOIN hearthline.delivered_subscribers ON _delivery_id = delivery_id
WHERE machine AND published_at IS NOT NULL;

-- The newest month's edges. `recounted` holds its build's corrections to the monthly summaries.
WITH newest AS (
    SELECT id, month, (settings #>> '{window, months}')::int AS months
    FROM hearthline.builds WHERE state = 'published' ORDER BY month DESC LIMIT 1
), monthly AS (
    SELECT p.* FROM hearthline.monthly_pairs AS p, newest
    WHERE delivery_id IN (SELECT delivery_id FROM hearthline.build_inputs WHERE build_id = newest.id)
      AND p.month > newest.month - make_interval(months => months)
    UNION ALL TABLE recounted
), silenced AS (
    SELECT key FROM hearthline.left_out JOIN newest ON id = build_id
)
INSERT INTO hearthline.edges
SELECT
    newest.id, newest.month, 0, key_a, key_b, sum(calls_ab), sum(calls_ba), sum(texts_ab), sum(texts_ba),
    sum(seconds_ab), sum(seconds_ba), sum(timed), sum(night), sum(evening), sum(work), sum(weekend), sum(days),
    sum((calls_ab + calls_ba + texts_ab + texts_ba) * (monthly.month = newest.month)::int)
FROM monthly, newest
WHERE NOT EXISTS (SELECT FROM silenced WHERE key = key_a) AND NOT EXISTS (SELECT FROM silenced WHERE key = key_b)
GROUP BY newest.id, newest.month, key_a, key_b
HAVING sum(calls_ab + calls_ba + texts_ab + texts_ba) > 0;

DROP TABLE hearthline.frames;
