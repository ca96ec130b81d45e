"""Number the subscribers' billing accounts, without those that only stand for having none."""

import re

import numpy as np
import pyarrow as pa

from hearthline.graph.window import Int32s

# What billing systems write for a line with no account: a word, or one character over and over.
_PLACEHOLDER = re.compile(
    r"pre.?pa(id|y|go|ye|gato|yé)|pay.?g|pay.as.you.go|prabayar|anonymous|default|dummy|unknown"
    r"|(no|none|not).?(account|assigned|applicable|available)?|unassigned|-1|(.)\4*",
    re.IGNORECASE,
)
FAMILY_LINES = 12  # an account of up to this many lines may be a family's, whatever its name
# No customer pays for this share of an operator's lines. In a small extract a company may, so
# it takes this many lines too. Both are chosen, and a company that passes them loses little:
# a large account is no evidence of a home.
CUSTOMER_SHARE, CUSTOMER_LINES = 0.05, 100


def customer_codes(accounts: pa.ChunkedArray) -> Int32s:
    """A code for each line's account, and -1 for none or for a placeholder such as `PREPAID`."""
    coded = accounts.combine_chunks().dictionary_encode()
    codes = coded.indices.fill_null(-1).to_numpy()
    sizes = np.bincount(codes + 1)[1:]
    large = np.flatnonzero(sizes > FAMILY_LINES)
    names = coded.dictionary.take(large).to_pylist()
    named_so = np.array([bool(_PLACEHOLDER.fullmatch(name)) for name in names], bool)
    return np.where(np.isin(codes, large[named_so]), np.int32(-1), codes)


def account_codes(customers: Int32s) -> Int32s:
    """The `customer_codes`, with -1 also for an account so large that it may be a placeholder."""
    sizes = np.bincount(customers + 1)[1:]
    too_large = np.flatnonzero(sizes > max(CUSTOMER_LINES, CUSTOMER_SHARE * len(customers)))
    return np.where(np.isin(customers, too_large), np.int32(-1), customers)
