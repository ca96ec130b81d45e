-- What arrived, what was built from it, and which build analysts see.

-- Deliveries and builds both own frames, so they share one series of IDs.
CREATE SEQUENCE hearthline.ids;

CREATE TABLE hearthline.deliveries (
    id bigint PRIMARY KEY DEFAULT nextval('hearthline.ids'),
    month date NOT NULL,
    fingerprint text,  -- of the files and the way they were read; NULL bars reuse
    shards int NOT NULL,
    key_check text,
    loaded boolean NOT NULL DEFAULT false,
    expired boolean NOT NULL DEFAULT false  -- retention dropped its events
);

CREATE TABLE hearthline.files (
    delivery_id bigint REFERENCES hearthline.deliveries ON DELETE CASCADE,
    number int,
    batch int NOT NULL,
    name text NOT NULL,
    feed text NOT NULL,
    checksum text NOT NULL,
    size bigint NOT NULL,
    extract jsonb NOT NULL,
    rows_read bigint NOT NULL DEFAULT 0,
    repeated bigint NOT NULL DEFAULT 0,
    rejected bigint NOT NULL DEFAULT 0,
    filtered bigint NOT NULL DEFAULT 0,
    opted_out bigint NOT NULL DEFAULT 0,
    stored bigint GENERATED ALWAYS AS (rows_read - repeated - rejected - filtered - opted_out) STORED,
    faults jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE hearthline.rejects (
    delivery_id bigint NOT NULL,
    file int NOT NULL,
    line_number bigint NOT NULL,
    reason text NOT NULL,
    FOREIGN KEY (delivery_id, file) REFERENCES hearthline.files ON DELETE CASCADE
);
CREATE INDEX ON hearthline.rejects (delivery_id, file);

CREATE TABLE hearthline.builds (
    id bigint PRIMARY KEY DEFAULT nextval('hearthline.ids'),
    month date NOT NULL,
    -- When its files were asked for; a woken build inherits it. Of two builds the later ask wins.
    request bigint NOT NULL DEFAULT nextval('hearthline.ids'),
    state text NOT NULL DEFAULT 'running' CHECK (state IN (
        'running', 'waiting', 'refused', 'crashed', 'published', 'withdrawn', 'superseded'
    )),
    message text,
    resumed boolean NOT NULL DEFAULT false,  -- someone cleared a task after it had failed
    delivery_id bigint REFERENCES hearthline.deliveries ON DELETE SET NULL,
    inbox_seen text,  -- a digest of the folder's listing; NULL in a woken build
    -- What it reads, fixed when its turn comes.
    recipe text,
    previous_id bigint,
    replaces_id bigint,
    deliveries jsonb,
    settings jsonb,
    figures jsonb NOT NULL DEFAULT '{}',
    revision int,
    started_at timestamptz NOT NULL DEFAULT now(),
    published_at timestamptz,
    retired_in xid  -- the transaction that took it from analysts' sight
);
CREATE INDEX ON hearthline.builds (month);

CREATE TABLE hearthline.published (
    month date PRIMARY KEY,
    build_id bigint NOT NULL UNIQUE REFERENCES hearthline.builds
);

-- A month is outdated when the month before it is no longer the build that it read, and stale
-- when it or an earlier month is outdated.
CREATE VIEW hearthline.served AS
SELECT *, bool_or(outdated) OVER (ORDER BY month) AS is_stale
FROM (
    SELECT
        p.month, p.build_id, lag(p.build_id) OVER by_month AS build_before,
        b.previous_id IS DISTINCT FROM lag(p.build_id) OVER by_month AS outdated
    FROM hearthline.published AS p JOIN hearthline.builds AS b ON b.id = p.build_id
    WINDOW by_month AS (ORDER BY p.month)
) AS chain;

CREATE TABLE hearthline.frames (
    part bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    owner bigint NOT NULL,
    frame text NOT NULL,
    shard int NOT NULL,
    shards int NOT NULL,
    writer text NOT NULL,  -- the task that wrote it, so that a retry can start afresh
    parquet bytea NOT NULL
);
ALTER TABLE hearthline.frames ALTER parquet SET STORAGE EXTERNAL, ALTER parquet SET STATISTICS 0;
CREATE INDEX ON hearthline.frames (owner, frame);

CREATE TABLE hearthline.checks (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    name text,
    severity text NOT NULL,
    passed boolean NOT NULL,
    observed text NOT NULL,
    expected text NOT NULL,
    remedy text NOT NULL,
    accepted_because text,
    PRIMARY KEY (build_id, name)
);

CREATE TABLE hearthline.acceptances (
    month date,
    name text,
    reason text NOT NULL,
    accepted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (month, name)
);

CREATE TABLE hearthline.documents (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    path text,
    content bytea NOT NULL,
    PRIMARY KEY (build_id, path)
);

-- The months whose last alert reported trouble, so that recovery is reported too.
CREATE TABLE hearthline.open_alerts (
    month date PRIMARY KEY,
    kind text NOT NULL
);

-- Lines appear here as their keys: 64 bits, stored signed.
CREATE TABLE hearthline.opt_outs (
    key bigint PRIMARY KEY,
    month date NOT NULL,
    lifted boolean NOT NULL
);

CREATE TABLE hearthline.erased (
    key bigint PRIMARY KEY
);
