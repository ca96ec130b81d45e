"""The `airflow` command as `hearthline up` runs it, which starts sooner and forks warm tasks."""

import gc
import sys
from importlib import import_module

if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports make millions of objects, and next to no garbage
    if sys.argv[1] == "scheduler":
        import_module("hearthline_operators.warm")
    import_module("airflow.__main__").main()
