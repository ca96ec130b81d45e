-- From `legs`: the incoming legs whose call has an outgoing one too, as rows of `duplicates`.
SELECT 'cdr' AS feed, file, file_row, 'second leg' AS reason
FROM legs SEMI JOIN (FROM legs WHERE NOT incoming) USING (caller_key, callee_key, is_text, burst, turn)
WHERE incoming
