"""Group lines into households and carry their IDs. Start at `detect.py` and `identity.py`."""
