"""A month's states and their order: starting, failing, publishing, withdrawal and retention."""
