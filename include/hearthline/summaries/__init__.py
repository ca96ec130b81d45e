"""From a delivery's records to monthly summaries, and from those to the window's graph."""
