-- From `file_faults`: what the reader found wrong with the delivery's files.
SELECT file, check_name FROM hearthline.file_faults WHERE delivery_id = :delivery
