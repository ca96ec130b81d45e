"""The Python interface: the DAG's own code, on pandas frames and with no database."""
