import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from hearthline.feeds.keys import line_keys


def murmur(data):
    mix, word = 0xC6A4A7935BD1E995, 2**64
    key = len(data) * mix % word
    for at in range(0, len(data), 8):
        part = int.from_bytes(data[at : at + 8], "little")
        if at + 8 <= len(data):
            part = part * mix % word
            part = (part ^ part >> 47) * mix % word
        key = (key ^ part) * mix % word
    key = (key ^ key >> 47) * mix % word
    return key ^ key >> 47


def test_keys_never_change():
    lines = pa.array(["", None, "a", "hello world!", "f4a8c7a999b4d519caf5205075eff5a8"])
    expected = [0, 0, 510903276987443985, 7267412988528765265, 757028250727687170]
    assert line_keys(lines).tolist() == expected


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(max_size=40).map(lambda text: "x" + text)))
def test_any_slice_of_any_array_matches_a_plain_murmur(lines):
    whole = pa.array(["pad", *lines], pa.large_string())
    chunked = pa.chunked_array([whole[1:3], whole[:0], whole[3:]])
    assert line_keys(chunked).tolist() == [murmur(line.encode()) for line in lines]


def test_only_a_digest_loses_its_letter_case(key):
    assert key("AB12" * 8) == key("ab12" * 8)
    assert key("AB12") != key("ab12")
    assert key("Zb12" * 8) != key("zb12" * 8)
    assert key("007") != key("7")
