"""One module for each task of the monthly DAG: it reads tables, computes, and writes tables."""
