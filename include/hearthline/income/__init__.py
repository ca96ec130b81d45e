"""Infer income categories from the bank's clients. Start at `estimate.py`."""
