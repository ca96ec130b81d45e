"""One `hearthline up`, taken through an operator's months, which end with the last full one.

Starting it is slow, so the files share it, and run in the order of their numbers. A test can run
alone: it first publishes, outside Airflow, any earlier month that no earlier test did.
"""
