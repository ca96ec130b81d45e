"""Do at install time what the first `hearthline run` would otherwise wait for."""

import sys

from hearthline.errors import Refusal
from hearthline.local.airflow import metadata_template
from hearthline.local.binaries import bin_dir

if __name__ == "__main__":
    try:
        metadata_template()
        bin_dir()
    except Refusal as refusal:
        # Someone with a Postgres of their own needs no download, so the install goes on.
        print(f"hearthline: {refusal}", file=sys.stderr)
