-- Results, with one partition per build. Leading with the month lets a query skip other months.

CREATE TABLE hearthline.household_members (
    month date NOT NULL,
    build_id bigint NOT NULL,
    line text COLLATE "C" NOT NULL,
    household_id text COLLATE "C" NOT NULL,
    is_head boolean NOT NULL,
    confidence double precision NOT NULL,
    account text,
    activated_on date
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.household_members (line);
CREATE INDEX ON hearthline.household_members (household_id);

CREATE TABLE hearthline.households (
    month date NOT NULL,
    build_id bigint NOT NULL,
    household_id text COLLATE "C" NOT NULL,
    head_line text COLLATE "C" NOT NULL,
    size int NOT NULL,
    accounts int NOT NULL,
    home_antenna text,
    community int NOT NULL,
    first_month date NOT NULL,
    lineage_id text COLLATE "C" NOT NULL
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.households (household_id);
CREATE INDEX ON hearthline.households (lineage_id);

CREATE TABLE hearthline.household_ties (
    month date NOT NULL,
    build_id bigint NOT NULL,
    household_id text COLLATE "C" NOT NULL,
    line_a text COLLATE "C" NOT NULL,
    line_b text COLLATE "C" NOT NULL,
    weight double precision NOT NULL,
    calls int NOT NULL,
    nights int NOT NULL,
    shared_account boolean NOT NULL
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.household_ties (household_id);

CREATE TABLE hearthline.household_events (
    month date NOT NULL,
    build_id bigint NOT NULL,
    household_id text COLLATE "C" NOT NULL,
    event text NOT NULL,
    line text COLLATE "C",
    other_household_id text COLLATE "C",
    reason text
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.household_events (household_id);
CREATE INDEX ON hearthline.household_events (line);

CREATE TABLE hearthline.id_changes (
    month date NOT NULL,
    build_id bigint NOT NULL,
    revision int NOT NULL,
    line text COLLATE "C" NOT NULL,
    old_household_id text COLLATE "C" NOT NULL,
    new_household_id text COLLATE "C" NOT NULL
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.id_changes (line);

CREATE TABLE hearthline.line_income (
    month date NOT NULL,
    build_id bigint NOT NULL,
    line text COLLATE "C" NOT NULL,
    category text,
    band smallint,
    p_high double precision,
    p_lower double precision,
    source text NOT NULL,
    likely_high boolean
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.line_income (line);

CREATE TABLE hearthline.household_income (
    month date NOT NULL,
    build_id bigint NOT NULL,
    household_id text COLLATE "C" NOT NULL,
    high_lines int,
    category text,
    band smallint,
    p_high double precision,
    source text NOT NULL
) PARTITION BY RANGE (month, build_id);
CREATE INDEX ON hearthline.household_income (household_id);
