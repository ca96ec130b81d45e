-- What analysts query: each month's published build. docs/tables.md is made from these comments.

CREATE SCHEMA IF NOT EXISTS analytics;

CREATE VIEW analytics.months AS
SELECT
    s.month, b.revision, b.published_at, s.is_stale,
    (b.figures -> 'lines')::int AS lines,
    (b.figures -> 'households')::int AS households,
    (b.figures #>> '{income, cut}')::float8 AS income_cut,
    translate(b.figures #>> '{income, bands}', '[]', '{}')::float8[] AS income_bands,
    (overall ->> 'auc')::float8 AS income_auc,
    (overall ->> 'calibration_error')::float8 AS income_calibration_error,
    (overall ->> 'coverage')::float8 AS income_coverage,
    (b.figures #>> '{detection, held_out_f1}')::float8 AS household_f1,
    (b.figures #>> '{detection, account_f1}')::float8 AS account_f1,
    ARRAY(
        SELECT jsonb_array_elements_text((b.figures -> 'household_notes') || (b.figures -> 'income_notes'))
    ) AS notes,
    b.settings,
    (
        SELECT jsonb_object_agg(name, checksum) FROM hearthline.files WHERE delivery_id = b.delivery_id
    ) AS input_checksums
FROM hearthline.served AS s
JOIN hearthline.builds AS b ON b.id = s.build_id
CROSS JOIN jsonb_path_query_first(b.figures, '$.income.scores[*] ? (@.scope == "overall")') AS overall;
COMMENT ON VIEW analytics.months IS 'One row per published month.';
COMMENT ON COLUMN analytics.months.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.months.revision IS '1 when first published, and one more for each restatement.';
COMMENT ON COLUMN analytics.months.published_at IS 'When this revision was published.';
COMMENT ON COLUMN analytics.months.is_stale IS 'An earlier month has changed since, and this one is yet to be recomputed.';
COMMENT ON COLUMN analytics.months.lines IS 'Subscriber lines.';
COMMENT ON COLUMN analytics.months.households IS 'Households, single lines included.';
COMMENT ON COLUMN analytics.months.income_cut IS 'The income from which the category is high.';
COMMENT ON COLUMN analytics.months.income_bands IS 'The four incomes at which bands 2 to 5 begin.';
COMMENT ON COLUMN analytics.months.income_auc IS 'AUC of p_high on held-out bank clients.';
COMMENT ON COLUMN analytics.months.income_calibration_error IS 'Calibration error of p_high on held-out bank clients, in ten bins.';
COMMENT ON COLUMN analytics.months.income_coverage IS 'The share of lines that got an estimate.';
COMMENT ON COLUMN analytics.months.household_f1 IS 'Pairwise F1 on held-out known households, where some were delivered.';
COMMENT ON COLUMN analytics.months.account_f1 IS 'The billing account''s pairwise F1 on the same households.';
COMMENT ON COLUMN analytics.months.notes IS 'What the methods lacked this month, in words.';
COMMENT ON COLUMN analytics.months.settings IS 'The settings that made it.';
COMMENT ON COLUMN analytics.months.input_checksums IS 'The SHA-256 of each file of its delivery.';

CREATE VIEW analytics.household_members AS
SELECT month, line, household_id, is_head, confidence, account, activated_on
FROM hearthline.household_members JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.household_members IS 'One row per subscriber line and month. Passed-through subscriber columns follow these.';
COMMENT ON COLUMN analytics.household_members.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.household_members.line IS 'The subscriber line, as delivered or hashed.';
COMMENT ON COLUMN analytics.household_members.household_id IS 'The household''s ID. It stays the same from month to month while the home holds together.';
COMMENT ON COLUMN analytics.household_members.is_head IS 'The household''s longest-standing line.';
COMMENT ON COLUMN analytics.household_members.confidence IS 'The probability that the line is placed in the right household.';
COMMENT ON COLUMN analytics.household_members.account IS 'The billing account.';
COMMENT ON COLUMN analytics.household_members.activated_on IS 'When the line was activated.';

CREATE VIEW analytics.households AS
SELECT month, household_id, head_line, size, accounts, home_antenna, community, first_month, lineage_id
FROM hearthline.households JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.households IS 'One row per household and month, single lines too.';
COMMENT ON COLUMN analytics.households.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.households.household_id IS 'The household''s ID. It stays the same from month to month while the home holds together.';
COMMENT ON COLUMN analytics.households.head_line IS 'The longest-standing line.';
COMMENT ON COLUMN analytics.households.size IS 'Lines in the household.';
COMMENT ON COLUMN analytics.households.accounts IS 'Distinct billing accounts among its lines.';
COMMENT ON COLUMN analytics.households.home_antenna IS 'Where its lines spend most nights.';
COMMENT ON COLUMN analytics.households.community IS 'Its Louvain community. The number means nothing outside its month.';
COMMENT ON COLUMN analytics.households.first_month IS 'The month in which the ID was founded.';
COMMENT ON COLUMN analytics.households.lineage_id IS 'The first ID of its line of succession. Follow a home by this when its head leaves.';

CREATE VIEW analytics.household_ties AS
SELECT month, household_id, line_a, line_b, weight, calls, nights, shared_account
FROM hearthline.household_ties JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.household_ties IS 'One row per tie inside a household.';
COMMENT ON COLUMN analytics.household_ties.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.household_ties.household_id IS 'The household''s ID. It stays the same from month to month while the home holds together.';
COMMENT ON COLUMN analytics.household_ties.line_a IS 'The smaller line of the two.';
COMMENT ON COLUMN analytics.household_ties.line_b IS 'The larger line.';
COMMENT ON COLUMN analytics.household_ties.weight IS 'The tie''s strength: a probability under the learned method, else the fixed weight.';
COMMENT ON COLUMN analytics.household_ties.calls IS 'Calls and texts in the window, in both directions.';
COMMENT ON COLUMN analytics.household_ties.nights IS 'Nights of the window on which both were at one antenna.';
COMMENT ON COLUMN analytics.household_ties.shared_account IS 'Both are on one billing account.';

CREATE VIEW analytics.household_events AS
SELECT month, household_id, event, line, other_household_id, reason
FROM hearthline.household_events JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.household_events IS 'One row per change since the month before.';
COMMENT ON COLUMN analytics.household_events.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.household_events.household_id IS 'The household that changed.';
COMMENT ON COLUMN analytics.household_events.event IS 'formed, ended, joined, left, moved, head_changed, split_from, merged_into or succeeds.';
COMMENT ON COLUMN analytics.household_events.line IS 'The line concerned, if any.';
COMMENT ON COLUMN analytics.household_events.other_household_id IS 'The other household concerned, if any.';
COMMENT ON COLUMN analytics.household_events.reason IS 'Why, such as left_network or regrouped.';

CREATE VIEW analytics.id_changes AS
SELECT month, revision, line, old_household_id, new_household_id
FROM hearthline.id_changes JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.id_changes IS 'One row per line whose ID a revision changed.';
COMMENT ON COLUMN analytics.id_changes.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.id_changes.revision IS 'The revision that changed it.';
COMMENT ON COLUMN analytics.id_changes.line IS 'The subscriber line, as delivered or hashed.';
COMMENT ON COLUMN analytics.id_changes.old_household_id IS 'Its ID in the revision before.';
COMMENT ON COLUMN analytics.id_changes.new_household_id IS 'Its ID in this revision.';

CREATE VIEW analytics.line_income AS
SELECT month, line, category, band, p_high, p_lower, source, likely_high
FROM hearthline.line_income JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.line_income IS 'One row per subscriber line and month.';
COMMENT ON COLUMN analytics.line_income.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.line_income.line IS 'The subscriber line, as delivered or hashed.';
COMMENT ON COLUMN analytics.line_income.category IS 'low or high.';
COMMENT ON COLUMN analytics.line_income.band IS '1 (lowest) to 5.';
COMMENT ON COLUMN analytics.line_income.p_high IS 'The probability that the income is high.';
COMMENT ON COLUMN analytics.line_income.p_lower IS 'The Bayesian method''s score, whichever method is chosen.';
COMMENT ON COLUMN analytics.line_income.source IS 'bank, inferred or none. With none, the rest is NULL.';
COMMENT ON COLUMN analytics.line_income.likely_high IS 'High by a more generous threshold, for those who want recall more than precision.';

CREATE VIEW analytics.household_income AS
SELECT month, household_id, high_lines, category, band, p_high, source
FROM hearthline.household_income JOIN hearthline.published USING (month, build_id);
COMMENT ON VIEW analytics.household_income IS 'One row per household and month.';
COMMENT ON COLUMN analytics.household_income.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.household_income.household_id IS 'The household''s ID. It stays the same from month to month while the home holds together.';
COMMENT ON COLUMN analytics.household_income.high_lines IS 'Its lines whose category is high.';
COMMENT ON COLUMN analytics.household_income.category IS 'The best-off member''s category.';
COMMENT ON COLUMN analytics.household_income.band IS 'The best-off member''s band.';
COMMENT ON COLUMN analytics.household_income.p_high IS 'The best-off member''s p_high.';
COMMENT ON COLUMN analytics.household_income.source IS 'The best-off member''s source.';

CREATE VIEW analytics.check_results AS
SELECT month, name, severity, passed, observed, expected, accepted_because
FROM hearthline.checks JOIN hearthline.published USING (build_id);
COMMENT ON VIEW analytics.check_results IS 'One row per check of a published month.';
COMMENT ON COLUMN analytics.check_results.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.check_results.name IS 'The check''s name, as --accept takes it.';
COMMENT ON COLUMN analytics.check_results.severity IS 'critical blocks a month; warning does not.';
COMMENT ON COLUMN analytics.check_results.passed IS 'Whether it passed.';
COMMENT ON COLUMN analytics.check_results.observed IS 'What was seen.';
COMMENT ON COLUMN analytics.check_results.expected IS 'What was expected.';
COMMENT ON COLUMN analytics.check_results.accepted_because IS 'The reason given for publishing although it failed.';

CREATE VIEW analytics.income_scores AS
SELECT p.month, score.*
FROM hearthline.published AS p JOIN hearthline.builds AS b ON b.id = p.build_id
CROSS JOIN jsonb_to_recordset(b.figures #> '{income, scores}') AS score (
    scope text, segment text, lines int, auc float8, calibration_error float8, coverage float8
);
COMMENT ON VIEW analytics.income_scores IS 'Held-out scores of the income model, overall and by age band and region.';
COMMENT ON COLUMN analytics.income_scores.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.income_scores.scope IS 'overall, age or region.';
COMMENT ON COLUMN analytics.income_scores.segment IS 'Which age band or region.';
COMMENT ON COLUMN analytics.income_scores.lines IS 'Held-out bank clients in it.';
COMMENT ON COLUMN analytics.income_scores.auc IS 'AUC of p_high.';
COMMENT ON COLUMN analytics.income_scores.calibration_error IS 'Calibration error of p_high, in ten bins.';
COMMENT ON COLUMN analytics.income_scores.coverage IS 'The share of lines that got an estimate.';

CREATE VIEW analytics.income_thresholds AS
SELECT p.month, score.*
FROM hearthline.published AS p JOIN hearthline.builds AS b ON b.id = p.build_id
CROSS JOIN jsonb_to_recordset(b.figures #> '{income, thresholds}') AS score (
    threshold float8, "precision" float8, recall float8, accuracy float8
);
COMMENT ON VIEW analytics.income_thresholds IS 'Held-out precision and recall of calling a line high, by threshold on p_high.';
COMMENT ON COLUMN analytics.income_thresholds.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.income_thresholds.threshold IS 'The least p_high that is called high.';
COMMENT ON COLUMN analytics.income_thresholds.precision IS 'The share of those called high that are.';
COMMENT ON COLUMN analytics.income_thresholds.recall IS 'The share of the high that are called so.';
COMMENT ON COLUMN analytics.income_thresholds.accuracy IS 'The share of lines called rightly.';

CREATE VIEW analytics.income_comparison AS
SELECT p.month, score.*
FROM hearthline.published AS p JOIN hearthline.builds AS b ON b.id = p.build_id
CROSS JOIN jsonb_to_recordset(b.figures -> 'comparison') AS score (
    graph text, model text, level text, accuracy float8, "precision" float8, recall float8,
    auc float8, f1 float8, f4 float8, fit_seconds float8, predict_seconds float8
);
COMMENT ON VIEW analytics.income_comparison IS 'The income papers'' comparison, for months on which hearthline compare was run.';
COMMENT ON COLUMN analytics.income_comparison.month IS 'The month''s first day.';
COMMENT ON COLUMN analytics.income_comparison.graph IS 'inner (lines with a labelled neighbour) or full.';
COMMENT ON COLUMN analytics.income_comparison.model IS 'The method.';
COMMENT ON COLUMN analytics.income_comparison.level IS 'Its feature set, if any.';
COMMENT ON COLUMN analytics.income_comparison.accuracy IS 'Accuracy on the held-out quarter.';
COMMENT ON COLUMN analytics.income_comparison.precision IS 'Precision for high.';
COMMENT ON COLUMN analytics.income_comparison.recall IS 'Recall for high.';
COMMENT ON COLUMN analytics.income_comparison.auc IS 'AUC, from scores.';
COMMENT ON COLUMN analytics.income_comparison.f1 IS 'F1 for high.';
COMMENT ON COLUMN analytics.income_comparison.f4 IS 'F4 for high, which favours recall.';
COMMENT ON COLUMN analytics.income_comparison.fit_seconds IS 'Time to fit.';
COMMENT ON COLUMN analytics.income_comparison.predict_seconds IS 'Time to predict.';

-- The newest month of the four main views, with their comments.
DO $$
DECLARE
    base text;
    field record;
BEGIN
    FOREACH base IN ARRAY ARRAY['household_members', 'households', 'line_income', 'household_income'] LOOP
        EXECUTE format(
            'CREATE VIEW analytics.%I AS SELECT * FROM analytics.%I
            WHERE month = (SELECT max(month) FROM hearthline.published)', 'current_' || base, base);
        EXECUTE format(
            'COMMENT ON VIEW analytics.%I IS %L', 'current_' || base, 'The newest month of ' || base || '.');
        FOR field IN
            SELECT attname, col_description(attrelid, attnum) AS comment
            FROM pg_attribute WHERE attrelid = ('analytics.' || base)::regclass
        LOOP
            EXECUTE format(
                'COMMENT ON COLUMN analytics.%I.%I IS %L', 'current_' || base, field.attname, field.comment);
        END LOOP;
    END LOOP;
END $$;
