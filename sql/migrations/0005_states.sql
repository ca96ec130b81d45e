-- Runs that were killed, files that change after publication, and several acceptances of a check.
-- `hearthline.warehouse.tables.months` describes the columns.

CREATE TABLE hearthline.running_tasks (
    run_id text,
    task text,
    PRIMARY KEY (run_id, task)
);
ALTER TABLE hearthline.builds ADD active_at timestamptz NOT NULL DEFAULT now();
UPDATE hearthline.builds SET run_id = 'build ' || id WHERE run_id IS NULL;

ALTER TABLE hearthline.deliveries ADD folder text;

ALTER TABLE hearthline.acceptances ADD pending_for bigint;
UPDATE hearthline.acceptances AS a SET
    run_id = coalesce(run_id, ''),
    pending_for = (SELECT max(request) FROM hearthline.builds WHERE month = a.month AND a.pending);
ALTER TABLE hearthline.acceptances
    DROP pending, DROP CONSTRAINT acceptances_pkey, ADD PRIMARY KEY (month, name, run_id);

CREATE TABLE hearthline.reported_changes (
    build_id bigint PRIMARY KEY REFERENCES hearthline.builds ON DELETE CASCADE,
    changes text NOT NULL
);
