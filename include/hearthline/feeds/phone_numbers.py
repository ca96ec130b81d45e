"""The one rule by which a phone number, in any file or command, becomes its E.164 form."""

import re
import unicodedata
from functools import lru_cache

import phonenumbers
from phonenumbers import PhoneNumberFormat, ValidationResult

# What may stand around a number: a SIP or tel address, a spreadsheet's apostrophe, and the filler
# `F` with which switches pad an odd count of digits.
_BEFORE = r"(?:(?:[^<]*<)?(?i:sips?|tel):|['<])?"
_AFTER = r"[Ff]*(?:[@;].*|>.*)?"
PHONE_LIKE = rf"{_BEFORE}[ (]*(?:\+|%2[Bb])?(?:[ ()./-]*[0-9]){{7,15}}[ )]*{_AFTER}"
# Of those, the ones that no hash or customer number could be.
SURELY_A_PHONE = r"[ ('<]*\+.*|(?:[^<]*<)?(?i:sips?|tel):.*"
_FORMATTED = re.compile(rf"{_BEFORE}(\+?[0-9]+){_AFTER}")
# Mexico dropped these prefixes in 2019, and the library no longer knows them.
_MEXICAN_ABROAD, _MEXICAN_AT_HOME = ("+521", "521", "00521"), ("044", "045", "01")


def digits_of(text: str) -> str | None:
    """A number's digits with their `+`, if it has one. None for a name or a short code."""
    if not (text.isascii() and text[1:].isdigit() and text[0] in "+0123456789"):
        text = re.sub(r"(?i)%2b", "+", unicodedata.normalize("NFKC", text))
        if not (found := _FORMATTED.fullmatch(re.sub(r"[\s()./\u2010-\u2015-]", "", text))):
            return None
        text = found[1]
    return text if 7 <= len(text.lstrip("+")) <= 17 else None


def e164(text: str, region: str | None) -> tuple[str, bool] | None:
    """A number's E.164 form, and whether its country's plan holds it. None if it has none."""
    if not (digits := digits_of(text)):
        return None
    if digits[:-10] in _MEXICAN_ABROAD or (region == "MX" and digits[:-10] in _MEXICAN_AT_HOME):
        digits = "+52" + digits[-10:]
    elif region and digits.startswith(_country_code(region)):
        # Where national numbers vary in length, as in Germany, `49151…` could be either. With
        # twelve digits it is too long to be a national number that has lost its 0.
        found = _dialled("+" + digits, region)
        if found and (found[1] or (len(digits) >= 12 and _dialled(digits, region))):
            return found
    return _dialled(digits, region)


def former_spellings(text: str, region: str | None) -> set[str]:
    """The other forms in which the first release may have hashed this number, from any file."""
    if not (number := e164(text, region)):
        return set()
    written = [number[0][1:]]
    if number[0].startswith("+52"):
        written += [prefix + number[0][3:] for prefix in (*_MEXICAN_ABROAD, *_MEXICAN_AT_HOME)]
    # A spelling counts only if it means this number today: `6512345678` may be a local number.
    same = [each for each in written if (e164(each, region) or [""])[0] == number[0]]
    return {(_dialled(each, region) or [each])[0] for each in same} - {number[0]}


@lru_cache
def _country_code(region: str) -> str:
    return str(phonenumbers.country_code_for_region(region))


def _dialled(digits: str, region: str | None) -> tuple[str, bool] | None:
    # Parsing is slow, and a numbering plan's prefixes never reach the last digits. So one number
    # is parsed for all that differ only there.
    end = 5 if len(digits) >= 10 else 3
    found = _parse(digits[:-end] + "5" * end, region)
    return (found[0][:-end] + digits[-end:], found[1]) if found else None


@lru_cache(maxsize=1 << 18)
def _parse(text: str, region: str | None) -> tuple[str, bool] | None:
    """Read digits as they are dialled in the region, or else as an international number."""
    abroad = "+" + text.removeprefix("+").removeprefix("00")
    readings = []
    for spelling in dict.fromkeys([text, abroad]):
        try:
            number = phonenumbers.parse(spelling, region)
        except phonenumbers.NumberParseException:
            continue
        form = phonenumbers.format_number(number, PhoneNumberFormat.E164)
        if phonenumbers.is_valid_number(number):
            return form, True
        reason = phonenumbers.is_possible_number_with_reason(number)
        # Outside the plan, bare digits pass for international only if too many to be national.
        long = len(text) > 10
        possible = reason == ValidationResult.IS_POSSIBLE and (spelling == text or long)
        if text.startswith("+") or possible:
            readings.append(form)
            if not long:
                break
    return (readings[0], False) if readings else None
