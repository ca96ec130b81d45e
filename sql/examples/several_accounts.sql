-- Which homes pay for their lines separately? Each account is a payer, and so is each prepaid line.
SELECT household_id, size, payers, payers - accounts AS prepaid_lines, (
    SELECT string_agg(DISTINCT account, ', ' ORDER BY account)
    FROM analytics.current_household_members AS m WHERE m.household_id = h.household_id
) AS account_list
FROM analytics.current_households AS h
WHERE payers > 1
ORDER BY payers DESC, household_id
LIMIT 100;
