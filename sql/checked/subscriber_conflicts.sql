-- From `subscribers` and `duplicates`: the lines that are listed again with other details.
SELECT DISTINCT key
FROM hearthline.subscribers JOIN hearthline.duplicates USING (month, delivery_id, file, file_row)
WHERE month = :month AND delivery_id = :delivery AND feed = 'subscribers' AND reason = 'conflict'
