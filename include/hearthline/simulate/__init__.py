"""The simulator: synthetic extracts, with the true homes and incomes behind them.

See docs/simulator.md. Its rates and distributions are chosen to be plausible, and are not measured
unless a comment gives their source.
"""

from hearthline.simulate.cities import City
from hearthline.simulate.files import write_city
from hearthline.simulate.presets import CITIES

__all__ = ["CITIES", "City", "write_city"]
