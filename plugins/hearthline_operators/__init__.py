"""hearthline's Airflow operators, one for each task. docs/operators.md shows how to use them."""

from importlib import import_module
from typing import Any

_NAMES = {
    "failures": ["record_kill"],
    "maintenance": ["MaintenanceOperator"],
    "monthly": [
        "PUBLISHED",
        "WaitForExtractsSensor",
        "OpenMonthOperator",
        "LoadOperator",
        "ListShardsOperator",
        "ReduceOperator",
        "ValidateOperator",
        "BuildGraphOperator",
        "DetectHouseholdsOperator",
        "CarryIdsOperator",
        "InferIncomeOperator",
        "ValidateResultsOperator",
        "ReportOperator",
        "PublishOperator",
    ],
    "timetable": ["MonthlyTimetable"],
    "wake": ["WakeNextMonthOperator"],
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    """Names load on first use, because every Airflow process imports this package's plugin."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
