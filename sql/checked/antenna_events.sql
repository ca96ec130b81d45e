-- From `antenna_events`: the delivery's events at each antenna, with a row from each shard.
SELECT antenna, events FROM hearthline.antenna_events WHERE month = :month AND delivery_id = :delivery
