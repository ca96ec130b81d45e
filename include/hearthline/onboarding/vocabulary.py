"""What operators and banks usually call the feeds' columns, codes and files.

These lists are chosen from common export formats (switches, Asterisk, Cisco, OpenCelliD), with
some Spanish, Portuguese, French and German. A name that is missing only makes a guess worse.
"""

import re

from hearthline.feeds.headers import plain

_NUMBER = "(party)?(number|num|no|nr|msisdn|isdn|phone|id|hash)?(hash|hashed)?"
# Patterns for a column's whole name, in lower case and without punctuation. The best is first.
_NAMES = {
    "caller": [
        f"(a|caller|calling|from|src|source|orig(in|inating|inator|en|em)?|sender|mo){_NUMBER}",
        "(msisdn|number|num|numero|party|phone)(a|from|orig.*)|.*(caller|calling|appelant|anrufer).*",
    ],
    "callee": [
        f"(b|callee|(final)?called|to|dst|dest(ination|ino)?|term(inating)?|mt){_NUMBER}",
        f"(recipient|receiver|dialled|dialed|target){_NUMBER}",
        "(msisdn|number|num|numero|party|phone)(b|to|dest.*)|.*(callee|called|appele|angerufen).*",
    ],
    "other": ["(other|peer|correspondent|counterpart|remote|contact|partner).*"],
    "line": [
        f"(line|msisdn|served|phone|mobile|tel|telephone|cellphone|mdn|number|numero|linea){_NUMBER}",
        ".*(msisdn|phone|mobile|telefon|celular|rufnummer).*",
        f"(subscriber|sub|subs|user|sim|hashed){_NUMBER}",
    ],
    "time": [
        ".*(start|begin|origination|inicio|debut|observed|seen).*",
        "(?!.*(end|disconnect|answer|load|insert|update)).*(time|stamp|date|fecha|datum|when).*|ts",
    ],
    "clock": [".*(time|clock|hora|heure|zeit).*"],
    "duration_s": ["billsec", ".*(dur|dauer).*|(call)?(secs?|seconds|segundos|length|min(ute)?s)"],
    "kind": [
        "kind|(call|event|rec|record|service|cdr|txn|usage|traffic)?(type|typ)(code|cd)?|tipo.*",
        "service|svc|event|interaction|medium|disposition",
    ],
    "direction": ["(call)?dir(ection)?|sentido|sens|inout|leg"],
    "callee_antenna": ["(b|callee|called|recipient|term|dest)(party)?(cell|antenna|tower|cgi).*"],
    "antenna": [
        "(a|caller|calling|first|start|orig|serving)?(cell|antenna|e?cgi|eci|ci)(id|ref|code|key)?",
        "(?!.*(phone|last|cancel)).*(cell|antenn?[ae]|celda|zelle|cgi|sector).*",
        "(tower|bts|site|mast|station)(id|code|ref)?",
    ],
    "lac": ["(first|start)?(lac|tac|locationarea)(id|code)?"],
    "latitude": ["(.*[^c])?lat(itude?)?(deg|dd|wgs84)?|y|breite"],
    "longitude": [".*(lon|lng|long|longitude?)(deg|dd|wgs84)?|x|laenge"],
    "site": ["(site|mast|tower|bts|enodeb|station)(id|code|name|ref)?"],
    "area": ["(area|region|district|province|zone|county|municipality|state)(id|code|name)?"],
    "account": [
        ".*(account|acct|contract|billing|cuenta|contrato|vertrag|compte)(id|no|num|number|ref|key)?",
        "ban|.*(account|acct|contract).*(id|no|hash)|(customer|cust|payer)(id|no|number|ref)",
    ],
    "activated_on": [".*(activ|since|joined|start|connected|opened|created|alta|signup).*"],
    "address": ["(addr|address|postaladdress|premises?)(id|key|hash|ref)?"],
    "line_type": ["(line|sim|device|subscription)type"],
    "person": ["person(id|key|hash)?"],
    "income": [
        ".*(income|salary|wage|earning|ingreso|salario|sueldo|revenu$|renda|gehalt|einkommen).*",
        ".*(amount|amt|credit|deposit|inflow|monto|importe|betrag|montant).*|(net|gross|monthly)?pay",
    ],
    "income_month": [".*(month|period|mes|monat|mois|date|posted|paid).*"],
    "age": ["(client|customer|cust)?age(years|yrs)?|edad|idade|alter"],
    "client": ["(client|customer|cust|cliente)(id|no|number|ref|key)?"],
    "household": ["(household|hh|home|hogar|dwelling|family|haushalt|menage)(id|no|key|ref)?"],
    "lifted": ["lifted|revoked"],
    "relation": ["relation(ship)?|verdict"],
}  # fmt: skip
# Each code's kind, and then its direction if it tells one. `data` is neither a call nor a text.
_CODES = {
    "voice": "voice v call calls voz voix llamada tel speech volte voip answered",
    "voice out": "moc mo_call voice_out voice_mo call_out mo_voice",
    "voice in": "mtc mt_call voice_in voice_mt call_in mt_voice",
    "sms": "sms s text txt mms message msg",
    "sms out": "smo smsmo sms_out mosms smmo",
    "sms in": "smt smsmt sms_in mtsms smmt",
    "missed": "missed no_answer busy failed unanswered",
    "data": "data d gprs internet datos pdp ussd lte",
    " out": "out o outgoing outbound mo originating saliente",
    " in": "in i incoming inbound mt terminating entrante",
}
_MEANINGS = {plain(code): meaning for meaning, codes in _CODES.items() for code in codes.split()}
_FILE_NAMES = {
    "opt_out": r"opt.?out|do.?not|dnc|suppress|objection|blacklist",
    "corrections": r"correction",
    "known_households": r"household|survey",
    "bank": r"bank|income|salar|payroll|deposit",
    "cdr": r"cdr|call|voice|sms|llamada",
    "subscribers": r"subscriber|customer|crm|billing|abonn|cliente|kunden",
}


def rank(field: str, name: str) -> int | None:
    """How well a column's name suits a field: 0 is best, and None is not at all."""
    if plain(name) == plain(field):
        return -1
    return next(
        (at for at, like in enumerate(_NAMES[field]) if re.fullmatch(like, plain(name))), None
    )


def is_column_name(name: str) -> bool:
    """Whether it is a usual name as a whole. `James` only contains one, the Spanish for month."""
    exact = (like for names in _NAMES.values() for like in names if ".*" not in like)
    return plain(name) in map(plain, _NAMES) or any(re.fullmatch(x, plain(name)) for x in exact)


def meaning_of(code: str) -> tuple[str, str]:
    """The kind and the direction that a code usually stands for. Either may be empty."""
    kind, _, direction = _MEANINGS.get(plain(code), "").partition(" ")
    return kind, direction


def feed_named_by(file_name: str) -> str | None:
    return next((f for f, like in _FILE_NAMES.items() if re.search(like, file_name.lower())), None)
