from hearthline.steps.trial import read_window

__all__ = ["read_window"]
