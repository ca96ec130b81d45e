"""Starter layouts for files that no layout reads, guessed from their headers and values."""
