"""A planted city: generated extracts, and the true homes and incomes behind them."""

from hearthline.simulate.cities import City
from hearthline.simulate.files import write_city
from hearthline.simulate.presets import CITIES

__all__ = ["CITIES", "City", "write_city"]
