"""A planted city: generated extracts, and the true homes and incomes behind them."""

from hearthline.simulate.cities import CITIES, City
from hearthline.simulate.files import write_city

__all__ = ["CITIES", "City", "write_city"]
