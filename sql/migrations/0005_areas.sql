-- Figures by area, scores by group, and the report's totals. Months that are published already
-- have no rows by area, and NULL in the new columns, until they are computed again.

CREATE TABLE hearthline.areas (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    position int,
    area text,
    lines int NOT NULL,
    households int NOT NULL,
    people int NOT NULL,
    income_lines int,
    share_high double precision,
    latitude double precision,
    longitude double precision,
    PRIMARY KEY (build_id, position)
);
CREATE TABLE hearthline.household_scores (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    position int,
    scope text NOT NULL,
    segment text NOT NULL,
    lines int NOT NULL,
    "precision" double precision,
    recall double precision,
    f1 double precision,
    account_f1 double precision,
    PRIMARY KEY (build_id, position)
);
CREATE TABLE hearthline.totals (
    build_id bigint REFERENCES hearthline.builds ON DELETE CASCADE,
    topic text,
    name text,
    value double precision NOT NULL,
    PRIMARY KEY (build_id, topic, name)
);
CREATE TABLE hearthline.survey_pairs (
    build_id bigint NOT NULL, month date NOT NULL,
    key bigint NOT NULL,
    true_pairs int NOT NULL,
    claimed int NOT NULL,
    correct int NOT NULL,
    account_claimed int NOT NULL,
    account_correct int NOT NULL
) PARTITION BY RANGE (month, build_id);
ALTER TABLE hearthline.survey_pairs REPLICA IDENTITY FULL;
ALTER TABLE hearthline.income_scores
    ADD predicted_high double precision,
    ADD observed_high double precision,
    ADD bias double precision,
    ADD bias_margin double precision;

-- A new report's table of changes has a column for each earlier month too.
INSERT INTO hearthline.totals
SELECT build_id, 'households', name, count(*) FILTER (WHERE counted)
FROM hearthline.household_events JOIN hearthline.published USING (month, build_id),
    LATERAL (VALUES
        ('new_lines', event = 'joined' AND reason IN ('new_line', 'recycled')),
        ('cancelled_lines', event = 'left' AND reason IN ('left_network', 'recycled')),
        ('regrouped_lines', event = 'joined' AND reason = 'regrouped')
    ) AS kinds (name, counted)
GROUP BY build_id, name;

CREATE VIEW analytics.areas AS
SELECT month, area, lines, households, people, latitude, longitude
FROM hearthline.published JOIN hearthline.areas USING (build_id)
WHERE area IS NOT NULL;
COMMENT ON VIEW analytics.areas IS 'One row per month and area of the antennas feed. An area under 50 lines has no row, nor has one that would reveal it.';
COMMENT ON COLUMN analytics.areas.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.areas.area IS 'The operator''s own region: the area of each household''s home_antenna.';
COMMENT ON COLUMN analytics.areas.lines IS 'Subscriber lines, to the nearest 10.';
COMMENT ON COLUMN analytics.areas.households IS 'Households, to the nearest 10.';
COMMENT ON COLUMN analytics.areas.people IS 'Persons among its lines, to the nearest 10.';
COMMENT ON COLUMN analytics.areas.latitude IS 'The mean of its antennas'' latitudes, for maps.';
COMMENT ON COLUMN analytics.areas.longitude IS 'The mean of its antennas'' longitudes.';

CREATE VIEW analytics.area_income AS
SELECT month, area, income_lines AS lines, share_high
FROM hearthline.published JOIN hearthline.areas USING (build_id)
WHERE area IS NOT NULL AND share_high IS NOT NULL;
COMMENT ON VIEW analytics.area_income IS 'One row per month and area that is in areas, and has at least 50 lines with an income.';
COMMENT ON COLUMN analytics.area_income.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.area_income.area IS 'The operator''s own region, as in areas.';
COMMENT ON COLUMN analytics.area_income.lines IS 'Its lines that have a p_high, to the nearest 10.';
COMMENT ON COLUMN analytics.area_income.share_high IS 'The mean p_high of those lines, to the nearest 0.01, or 0.05 under 500 lines. 0.1 means that or less, and 0.9 that or more.';

CREATE OR REPLACE VIEW analytics.income_scores AS
SELECT
    month, scope, segment, lines, auc, calibration_error, coverage,
    predicted_high, observed_high, bias, bias_margin
FROM hearthline.published JOIN hearthline.income_scores USING (build_id);
COMMENT ON VIEW analytics.income_scores IS 'Held-out scores of the income model, overall and for each group of at least 50 held-out bank clients.';
COMMENT ON COLUMN analytics.income_scores.scope IS 'overall, age, region, area, payment, or the name of a passed-through column.';
COMMENT ON COLUMN analytics.income_scores.segment IS 'The group within the scope, such as 25-29 or prepaid.';
COMMENT ON COLUMN analytics.income_scores.lines IS 'Held-out bank clients in it. Except overall, to the nearest 10.';
COMMENT ON COLUMN analytics.income_scores.predicted_high IS 'Their mean p_high. 0.1 means that or less, and 0.9 that or more.';
COMMENT ON COLUMN analytics.income_scores.observed_high IS 'The share of them that the bank reports as high, within the same limits.';
COMMENT ON COLUMN analytics.income_scores.bias IS 'predicted_high less observed_high. Above 0, the model takes the group to be richer than it is.';
COMMENT ON COLUMN analytics.income_scores.bias_margin IS 'How far from 0 chance alone may put bias, 19 times in 20.';

CREATE VIEW analytics.household_scores AS
SELECT month, scope, segment, lines, "precision", recall, f1, account_f1
FROM hearthline.published JOIN hearthline.household_scores USING (build_id);
COMMENT ON VIEW analytics.household_scores IS 'Pairwise scores on held-out known households, overall and for each group of at least 50 of their lines. Empty without a survey.';
COMMENT ON COLUMN analytics.household_scores.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.household_scores.scope IS 'overall, area, payment, or the name of a passed-through column.';
COMMENT ON COLUMN analytics.household_scores.segment IS 'The group within the scope, as in income_scores.';
COMMENT ON COLUMN analytics.household_scores.lines IS 'Held-out surveyed lines in it, one for each person. Except overall, to the nearest 10.';
COMMENT ON COLUMN analytics.household_scores."precision" IS 'The share of their inferred housemates who truly are.';
COMMENT ON COLUMN analytics.household_scores.recall IS 'The share of their true housemates who were found.';
COMMENT ON COLUMN analytics.household_scores.f1 IS 'The harmonic mean of the two.';
COMMENT ON COLUMN analytics.household_scores.account_f1 IS 'The F1 of taking each billing account as a household.';
