"""What a person may ask for: to be left out, or erased."""
