"""Import the steps once in a process that forks tasks, so that no task spends seconds on it.

Celery workers name this module in their `imports`. Run as a program, it is Airflow's command.
"""

from importlib import import_module
from pkgutil import iter_modules

from hearthline import tasks

for step in iter_modules(tasks.__path__, f"{tasks.__name__}."):
    import_module(step.name)
import_module("great_expectations")  # which the steps import only when they check

if __name__ == "__main__":
    from airflow.__main__ import main

    main()
