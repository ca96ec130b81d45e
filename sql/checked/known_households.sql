-- From `known_households`: the delivery's rows, less repeats.
SELECT * FROM hearthline.delivered_known_households WHERE month = :month AND _delivery_id = :delivery
