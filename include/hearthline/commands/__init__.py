"""The work behind the commands that look at a delivery or a published month."""
