-- From `bank`: the delivery's rows.
SELECT key, income_month FROM hearthline.bank WHERE month = :month AND delivery_id = :delivery
