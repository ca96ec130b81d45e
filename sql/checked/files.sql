-- From `files` and `hourly_events`: one row for each file of the delivery, as each feed read it.
SELECT
    name, feed, rows_read, rejected,
    -- An opt-out or corrections file counts as delivered even if it has only a header.
    CASE WHEN stored > 0 OR feed IN ('opt_out', 'corrections') THEN feed END AS delivered_feed,
    -- The share of rows rejected in the file or in its whole feed, whichever is greater.
    -- It is 0 if no more than `few` rows were rejected.
    greatest(
        CASE WHEN rejected > few THEN rejected / greatest(wanted, 1) END,
        CASE WHEN rejected > 0 AND feed_rejected > few THEN feed_rejected / greatest(feed_wanted, 1) END,
        0
    )::float8 AS rejected_share,
    -- What `file_resent` compares with last month. It is NULL if a filter selects the rows of this
    -- month, because one long file may then be sent for every month.
    CASE WHEN feed IN ('cdr', 'locations') AND stored + repeated > 0 AND (filtered = 0 OR feed IN (
        SELECT feed FROM hearthline.hourly_events
        WHERE month = :month AND delivery_id = :delivery AND date_trunc('month', day) <> month
    )) THEN feed || ' ' || checksum END AS event_file
FROM (
    SELECT *,
        (rows_read - filtered)::numeric AS wanted,
        sum(rows_read - filtered) OVER by_feed AS feed_wanted,
        sum(rejected) OVER by_feed AS feed_rejected,
        least(10, sum(rows_read) OVER by_feed / 5) AS few
    FROM hearthline.files WHERE delivery_id = :delivery
    WINDOW by_feed AS (PARTITION BY feed)
) AS counted
