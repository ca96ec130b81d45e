"""Trials: a published month computed again under other settings, and never published."""
