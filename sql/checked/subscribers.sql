-- From `subscribers`: the delivery's rows, less repeats.
SELECT * FROM hearthline.delivered_subscribers WHERE month = :month AND _delivery_id = :delivery
