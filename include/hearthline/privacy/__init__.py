"""What a person may ask for: to be left out, to be erased, or to see what is stored."""
