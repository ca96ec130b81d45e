"""The logic of `hearthline check`, `compare` and `explain`. `cli` parses and prints for them."""
