import pyarrow as pa
import pytest

from hearthline.summaries.accounts import account_codes, customer_codes

FAMILIES = [f"A{line // 3}" for line in range(3000)]


@pytest.mark.parametrize(
    ("name", "lines", "counts"),
    [
        ("PREPAID", 13, False),
        ("Pre-pago", 40, False),
        ("0000000", 40, False),
        ("no account", 40, False),
        ("X-17", 400, False),
        ("ACME", 90, True),
        ("7", 3, True),
    ],
)
def test_a_placeholder_is_no_account_and_a_company_is_one(name, lines, counts):
    codes = account_codes(customer_codes(pa.chunked_array([[None, *FAMILIES, *[name] * lines]])))
    assert codes[0] == -1
    assert len(set(codes[1:3001]) - {-1}) == 1000
    assert set(codes[3001:]) == {1000 if counts else -1}


@pytest.mark.parametrize(("name", "code"), [("ACME", 1000), ("PREPAID", -1)])
def test_an_account_of_any_size_is_a_customer_unless_it_is_named_as_a_placeholder(name, code):
    assert set(customer_codes(pa.chunked_array([[*FAMILIES, *[name] * 400]]))[3000:]) == {code}
