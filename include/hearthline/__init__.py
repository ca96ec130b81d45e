"""Households and income categories from a mobile operator's monthly extracts."""
