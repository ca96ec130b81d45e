"""Load the libraries once in a process that forks tasks, so that no task spends seconds on it.

Importing this module does the work. Celery workers name it in their `imports`, and `hearthline up`
imports it in its scheduler. It must start no thread and open no connection, as a fork loses those.
"""

from importlib import import_module
from pkgutil import iter_modules

import pyarrow as pa

from hearthline import tasks
from hearthline.feeds.keys import line_keys

# Every task parses the DAG's file again, and these others are imported only when they are used.
LATE_IMPORTS = (
    "hearthline_dags.monthly",
    "hearthline_operators.secrets",
    "great_expectations",
    "matplotlib.backends.backend_svg",
)

for task in iter_modules(tasks.__path__, f"{tasks.__name__}."):
    import_module(task.name)
for name in LATE_IMPORTS:
    import_module(name)
line_keys(pa.array(["any line"]))  # Numba sets itself up at the first call of a compiled function
