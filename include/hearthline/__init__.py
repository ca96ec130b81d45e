"""Households and income categories from a mobile operator's monthly extracts."""

from hearthline.numba_cache import provide_cache_folder

provide_cache_folder()
