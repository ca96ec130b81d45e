-- Which homes are spread over several accounts?
SELECT household_id, size, accounts, (
    SELECT string_agg(DISTINCT account, ', ' ORDER BY account)
    FROM analytics.current_household_members AS m WHERE m.household_id = h.household_id
) AS account_list
FROM analytics.current_households AS h
WHERE accounts > 1
ORDER BY accounts DESC, household_id
LIMIT 100;
