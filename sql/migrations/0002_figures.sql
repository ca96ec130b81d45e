-- A build's counts and scores. `hearthline.warehouse.tables.figures` describes them.

CREATE TABLE hearthline.detection_scores (
    build_id bigint PRIMARY KEY REFERENCES hearthline.builds ON DELETE CASCADE,
    method text,
    taught_by text,
    candidates int,
    service_numbers int,
    mean_confidence double precision,
    held_out_f1 double precision,
    account_f1 double precision
);
CREATE TABLE hearthline.notes (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    topic text,
    position int,
    note text NOT NULL,
    PRIMARY KEY (build_id, topic, position)
);
CREATE TABLE hearthline.household_counts (
    build_id bigint PRIMARY KEY REFERENCES hearthline.builds ON DELETE CASCADE,
    lines int NOT NULL,
    households int NOT NULL,
    recycled int NOT NULL,
    lines_compared int NOT NULL,
    lines_kept_id int NOT NULL,
    households_before int NOT NULL,
    households_kept int NOT NULL
);
CREATE TABLE hearthline.household_sizes (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    size int,
    households int NOT NULL,
    PRIMARY KEY (build_id, size)
);
CREATE TABLE hearthline.event_counts (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    event text,
    events int NOT NULL,
    PRIMARY KEY (build_id, event)
);
CREATE TABLE hearthline.income_cuts (
    build_id bigint PRIMARY KEY REFERENCES hearthline.builds ON DELETE CASCADE,
    cut double precision,
    bands double precision[]
);
CREATE TABLE hearthline.income_scores (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    position int,
    scope text,
    segment text,
    lines int,
    auc double precision,
    calibration_error double precision,
    coverage double precision,
    PRIMARY KEY (build_id, position)
);
CREATE TABLE hearthline.income_thresholds (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    threshold double precision,
    "precision" double precision,
    recall double precision,
    accuracy double precision,
    PRIMARY KEY (build_id, threshold)
);
CREATE TABLE hearthline.income_figures (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    figure text,
    method text,
    series text,
    point int,
    x double precision,
    y double precision,
    value double precision,
    lines int,
    PRIMARY KEY (build_id, figure, method, series, point)
);
CREATE TABLE hearthline.income_comparison (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    position int,
    graph text,
    model text,
    level text,
    accuracy double precision,
    "precision" double precision,
    recall double precision,
    auc double precision,
    f1 double precision,
    f4 double precision,
    fit_seconds double precision,
    predict_seconds double precision,
    PRIMARY KEY (build_id, position)
);

-- From the JSON of the builds that were published. Their reports hold their pictures already.
CREATE TEMP TABLE old ON COMMIT DROP AS
SELECT id, jsonb_build_object('build_id', id) AS owner, figures
FROM hearthline.builds WHERE published_at IS NOT NULL;

INSERT INTO hearthline.detection_scores
SELECT found.* FROM old,
    jsonb_populate_record(NULL::hearthline.detection_scores, owner || (figures -> 'detection')) AS found;
INSERT INTO hearthline.notes
SELECT id, topic, position - 1, note
FROM old, (VALUES ('households', 'household_notes'), ('income', 'income_notes')) AS topics (topic, name),
    jsonb_array_elements_text(figures -> name) WITH ORDINALITY AS listed (note, position);
INSERT INTO hearthline.household_counts
SELECT found.* FROM old,
    jsonb_populate_record(NULL::hearthline.household_counts, owner || figures || (figures -> 'identity')) AS found;
INSERT INTO hearthline.household_sizes
SELECT id, key::int, value::int FROM old, jsonb_each_text(figures -> 'sizes');
INSERT INTO hearthline.event_counts
SELECT id, key, value::int FROM old, jsonb_each_text(figures #> '{identity, events}');
INSERT INTO hearthline.income_cuts
SELECT found.* FROM old,
    jsonb_populate_record(NULL::hearthline.income_cuts, owner || (figures -> 'income')) AS found;
INSERT INTO hearthline.income_thresholds
SELECT found.* FROM old, jsonb_array_elements(figures #> '{income, thresholds}') AS item,
    jsonb_populate_record(NULL::hearthline.income_thresholds, owner || item) AS found;
INSERT INTO hearthline.income_scores
SELECT found.*
FROM old, jsonb_array_elements(figures #> '{income, scores}') WITH ORDINALITY AS listed (item, n),
    jsonb_populate_record(
        NULL::hearthline.income_scores, owner || item || jsonb_build_object('position', n - 1)) AS found;
INSERT INTO hearthline.income_comparison
SELECT found.*
FROM old, jsonb_array_elements(figures -> 'comparison') WITH ORDINALITY AS listed (item, n),
    jsonb_populate_record(
        NULL::hearthline.income_comparison, owner || item || jsonb_build_object('position', n - 1)) AS found;

CREATE OR REPLACE VIEW analytics.months AS
SELECT
    s.month, b.revision, b.published_at, s.is_stale, counts.lines, counts.households,
    cuts.cut AS income_cut,
    cuts.bands AS income_bands,
    overall.auc AS income_auc,
    overall.calibration_error AS income_calibration_error,
    overall.coverage AS income_coverage,
    detection.held_out_f1 AS household_f1,
    detection.account_f1,
    ARRAY(SELECT note FROM hearthline.notes WHERE build_id = b.id ORDER BY topic, position) AS notes,
    b.settings,
    (
        SELECT jsonb_object_agg(name, checksum) FROM hearthline.files WHERE delivery_id = b.delivery_id
    ) AS input_checksums
FROM hearthline.served AS s
JOIN hearthline.builds AS b ON b.id = s.build_id
JOIN hearthline.household_counts AS counts USING (build_id)
JOIN hearthline.income_cuts AS cuts USING (build_id)
JOIN hearthline.detection_scores AS detection USING (build_id)
LEFT JOIN (SELECT * FROM hearthline.income_scores WHERE scope = 'overall') AS overall USING (build_id);

CREATE OR REPLACE VIEW analytics.income_scores AS
SELECT month, scope, segment, lines, auc, calibration_error, coverage
FROM hearthline.published JOIN hearthline.income_scores USING (build_id);

CREATE OR REPLACE VIEW analytics.income_thresholds AS
SELECT month, threshold, "precision", recall, accuracy
FROM hearthline.published JOIN hearthline.income_thresholds USING (build_id);

CREATE OR REPLACE VIEW analytics.income_comparison AS
SELECT month, graph, model, level, accuracy, "precision", recall, auc, f1, f4, fit_seconds, predict_seconds
FROM hearthline.published JOIN hearthline.income_comparison USING (build_id);
