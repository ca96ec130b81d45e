-- Records, summaries and the graph as rows, with one partition for each delivery or build, and for
-- each shard. Leading with the month lets a query skip other months. `hearthline.warehouse.tables`
-- describes them. They have no unique index, which would double the time to fill them.

CREATE TABLE hearthline.cdr (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    is_text boolean NOT NULL,
    incoming boolean NOT NULL,
    caller_key bigint NOT NULL,
    callee_key bigint NOT NULL,
    started_at timestamp NOT NULL,
    file_row bigint NOT NULL,
    file int NOT NULL,
    duration_s int,
    service boolean NOT NULL,
    antenna text,
    callee_antenna text
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.locations (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    key bigint NOT NULL,
    observed_at timestamp NOT NULL,
    file_row bigint NOT NULL,
    file int NOT NULL,
    antenna text NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.subscribers (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    key bigint NOT NULL,
    person bigint,
    activated_on date,
    machine boolean NOT NULL,
    line text COLLATE "C" NOT NULL,
    account text,
    address text
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.bank (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    key bigint NOT NULL,
    income double precision,
    income_month date,
    age real,
    is_deposit boolean NOT NULL DEFAULT false,
    client text
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.antennas (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    antenna text,
    latitude double precision,
    longitude double precision,
    site text,
    area text
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.known_households (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    key bigint NOT NULL,
    household text
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.opt_out (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    key bigint NOT NULL,
    lifted boolean
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.corrections (
    delivery_id bigint NOT NULL, month date NOT NULL, file int NOT NULL, file_row bigint NOT NULL,
    key_a bigint NOT NULL,
    key_b bigint NOT NULL,
    together boolean
) PARTITION BY RANGE (month, delivery_id);

CREATE TABLE hearthline.duplicates (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    file_row bigint NOT NULL,
    file int NOT NULL,
    feed text NOT NULL,
    reason text NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.monthly_pairs (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    key_a bigint NOT NULL,
    key_b bigint NOT NULL,
    calls_ab int NOT NULL, calls_ba int NOT NULL,
    texts_ab int NOT NULL, texts_ba int NOT NULL,
    seconds_ab int NOT NULL, seconds_ba int NOT NULL,
    timed int NOT NULL, night int NOT NULL, evening int NOT NULL, work int NOT NULL,
    weekend int NOT NULL, days int NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.monthly_places (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    key bigint NOT NULL,
    nights bigint NOT NULL, days bigint NOT NULL, shoulder_hours bigint NOT NULL,
    antenna text NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.stray_calls (LIKE hearthline.cdr) PARTITION BY RANGE (month, delivery_id, shard);
ALTER TABLE hearthline.stray_calls DROP file, DROP file_row;

CREATE TABLE hearthline.stray_sightings (LIKE hearthline.locations)
    PARTITION BY RANGE (month, delivery_id, shard);
ALTER TABLE hearthline.stray_sightings DROP file, DROP file_row;

CREATE TABLE hearthline.hourly_events (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    feed text NOT NULL,
    day date NOT NULL,
    hour int NOT NULL,
    events bigint NOT NULL, self_calls bigint NOT NULL, missed bigint NOT NULL, service bigint NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.antenna_events (
    delivery_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    antenna text NOT NULL,
    events bigint NOT NULL
) PARTITION BY RANGE (month, delivery_id, shard);

CREATE TABLE hearthline.left_out (
    build_id bigint NOT NULL, month date NOT NULL,
    key bigint NOT NULL,
    machine boolean NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.numbers (
    build_id bigint NOT NULL, month date NOT NULL,
    last_month date NOT NULL,
    key bigint NOT NULL,
    activated_on date,
    held_since date,
    recycled boolean NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.lines (
    build_id bigint NOT NULL, month date NOT NULL,
    position int NOT NULL,
    key bigint NOT NULL,
    person bigint,
    account_code int,
    address_code int,
    activated_on date,
    months_gone smallint NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.edges (LIKE hearthline.monthly_pairs, recent int NOT NULL)
    PARTITION BY RANGE (month, delivery_id, shard);
ALTER TABLE hearthline.edges RENAME delivery_id TO build_id;

CREATE TABLE hearthline.places (
    build_id bigint NOT NULL, month date NOT NULL, shard smallint NOT NULL,
    key bigint NOT NULL,
    nights bytea NOT NULL, days bytea NOT NULL, shoulder_hours bytea NOT NULL,
    antenna text NOT NULL
) PARTITION BY RANGE (month, build_id, shard);

CREATE TABLE hearthline.groups (
    build_id bigint NOT NULL, month date NOT NULL,
    household int NOT NULL,
    key bigint NOT NULL,
    community int NOT NULL,
    confidence real NOT NULL,
    home_antenna text
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.line_places (
    build_id bigint NOT NULL, month date NOT NULL,
    sites_visited int NOT NULL,
    key bigint NOT NULL,
    latitude double precision,
    longitude double precision,
    home_site int NOT NULL,
    day_site int NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.ties (
    build_id bigint NOT NULL, month date NOT NULL,
    weight real NOT NULL,
    key_a bigint NOT NULL,
    key_b bigint NOT NULL,
    calls int NOT NULL,
    nights int NOT NULL,
    shared_account boolean NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.links (
    build_id bigint NOT NULL, month date NOT NULL,
    key_a bigint NOT NULL,
    key_b bigint NOT NULL,
    probability real, weight real,
    calls real, habits real, contacts real, account real, address real, daytime real, places real,
    trips real, coverage real, last_month real, survey real
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.founders (
    build_id bigint NOT NULL, month date NOT NULL,
    founded int NOT NULL,
    key bigint NOT NULL
) PARTITION BY RANGE (month, build_id);

CREATE TABLE hearthline.income_evidence (
    build_id bigint NOT NULL, month date NOT NULL,
    key bigint NOT NULL,
    contacts real, client_contacts real, housemates real,
    contacts_lean real, places_lean real, own_lean real
) PARTITION BY RANGE (month, build_id);

DO $$
DECLARE
    parent regclass;
BEGIN
    FOR parent IN
        SELECT oid FROM pg_class WHERE relnamespace = 'hearthline'::regnamespace AND relkind = 'p'
    LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', parent);
    END LOOP;
END $$;
