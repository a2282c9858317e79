"""Numbers, measures, prices and times of day: how they are typed, and how a language writes them."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache

import regex
from babel import Locale, UnknownLocaleError, numbers

UNITS = (
    r"[kcmµμn]?m[²³23]?|km/h|m/s|kph|mph|mi|yds?|(?:sq|cu)\.?\ ?(?:ft|in|mi|k?m)|ft|ha"
    r"|[kmµμ]?g|lbs?|fl\.?\ ?oz|oz|ct|gsm|[mcd]?[lL]|qt|pt|gal|cc|tsp|tbsp"
    r"|[kMG]?Wh?|mAh|Ah|mA|k?V|[kMG]?Hz|[KkMGT]B|[MG]bps|dpi|ppi|px|fps|rpm|psi|[hk]Pa|dB|lm|hp|Nm|k?cal|kJ|ms"
)
CURRENCY = r"(?:\b(?:US|AU?|CA?|NZ|HK|R)(?=\$))?\p{Sc}"
NUMERAL = r"(?:\d{1,20}(?:[.,]\d{1,20}){0,6}(?:\ ?\p{No}|(?:\ \d)?/\d\d?\b)?|[¼-¾⅐-⅞])"
AMOUNT = rf"{NUMERAL}(?:(?:[-–]|\ ?[x×]\ ?){NUMERAL}){{0,3}}"
SCALES = {"k": 3, "m": 6, "million": 6, "bn": 9, "billion": 9, "trillion": 12}
# "in" is a unit only where it cannot be the preposition.
INCHES = r"""(?:
    (?<=\d)in\b | \ in(?=[.,;:)]|\ ?[x×]\ |\ (?:in|wide|long|tall|high|deep|thick)\b|$)
  | (?<=\b[Aa]n?\ [\d.]+|[x×]\ ?[\d./\ ]+|\d\.\d+)[\ -]in\b )"""
PRIMES = r"""(?:″|′(?:\ ?\d+″)?|''|'\ ?\d+(?:"|'')|(?<=^[^"“]*(?:["“][^"”]*["”][^"“]*|\d"[^"“]*)*)["”])"""
MEASURE = rf"""
    (?P<about>(?:[<>~≈±≤≥]\ ?|(?<![\w)])[-+\u2212])?)
    (?: (?P<currency>{CURRENCY})\ ?(?P<amount>{AMOUNT}|\.\d\d?\b)
        (?:(?P<scale>k|m|bn)\b|\ (?P<scale>million|billion|trillion|bn)\b)?
      | (?P<amount>{AMOUNT})
        (?: \ ?(?P<currency>\p{{Sc}})(?!\d)
          | (?P<unit> \ ?[%‰](?!\w) | \ ?[°º](?:\ ?[CF]\b)? | [\ -]?(?:{UNITS})\b(?!['’]\w)
              | {INCHES} | {PRIMES} )
            (?:(?<=[a-z])\.(?=\ [\p{{Ll}}(]|[,;)]))? ) )"""
HOUR = r"(?:1[0-2]|0?[1-9])(?:[:.][0-5]\d)?"
HOURS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
CLOCK = rf"""
    (?:(?P<since>{HOUR})[-–])?(?P<hour>{HOUR})\ ?(?P<half>[AaPp])(?:[Mm]\b|\.[Mm]\b(?:\.(?!$|\ \p{{Lu}}))?)
  | (?P<since>{HOUR})
    (?=\ (?P<range>and|to|or|till|until)\ (?P<hour>{HOUR})\ ?(?P<half>[AaPp])\.?[Mm]\b)
  | (?:[01]?\d|2[0-3]):[0-5]\d(?![:\d])
  | (?i:(?P<part>half\ past|(?:a\ )?quarter\ (?:past|to))\ (?P<told>{"|".join(HOURS)}|1[0-2]|[1-9])\b)
    (?:\ ?(?P<half>[AaPp])[Mm]\b)?"""
# A whole hour, one with minutes, and what follows the last of them.
CLOCKS = {"de": ("{}", "{}:{:02}", " Uhr"), "fr": ("{} h", "{} h {:02}", "")}
LABEL = regex.compile(  # what comes before a number that is no quantity: version 2.5, Android 4.4
    r"(?<=\b(?i:version|release|section|chapter|fig(?:ure|\.)|table|no\.?|v) "
    r"|\b\p{Ll}+ \w*\p{Lu}\w* |\p{Ll}\p{Lu}\w* )"
)


@cache
def locale_of(language: str) -> Locale | None:
    with suppress(UnknownLocaleError, ValueError):
        return Locale.parse(language.replace("-", "_"))
    return None


def with_separators(typed: str, languages: tuple[str, str]) -> str:
    """2,500.5 in German is 2.500,5. What is no number of the source's, as 1.2.3, stays as it is."""
    own, other = map(_separators, languages)
    if not (own and other):
        return typed
    group, point = map(re.escape, own)
    number = re.compile(rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)(?:{point}\d+)?")
    table = str.maketrans(dict(zip(own, other, strict=True)))
    return re.sub(
        r"\d+(?:[.,]\d+)+",
        lambda found: found[0].translate(table) if number.fullmatch(found[0]) else found[0],
        typed,
    )


def measure(found: regex.Match, languages: tuple[str, str]) -> str:
    """A match of MEASURE in the target's convention, with its value and its unit unchanged."""
    amount = with_separators(re.sub(r"^\.", "0.", found["amount"]), languages)
    locale = locale_of(languages[1])
    if locale is None:
        return found[0]
    if currency := found["currency"]:
        if scale := found["scale"]:
            amount = _scaled(found["amount"], scale, locale) or f"{amount} {scale}"
        first = locale.currency_formats["standard"].pattern.startswith("¤")
        return found["about"] + (currency + amount if first else f"{amount} {currency}")
    unit = found["unit"].strip(" -").replace(" ", "" if found["unit"][-1] in "CF" else " ")
    spaced = unit[0].isalpha() or unit[1:] in ("C", "F")
    if unit in "%‰":
        spaced = "0%" not in locale.percent_formats[None].pattern
    return f"{found['about']}{amount}{' ' * spaced}{unit}"


def clock(found: regex.Match, target: str) -> str:
    """A match of CLOCK. One with am or pm goes onto the 24-hour clock; other digits stay as typed."""
    if not (found["half"] or found["part"]) or target == "en":
        return found[0]
    whole, exact, word = CLOCKS.get(target, ("{}:00", "{}:{:02}", ""))
    if found["part"]:  # word for word, "half past ten" would be half past nine in German
        return exact.format(*_in_words(found)) + word
    times = []
    for typed in filter(None, (found["since"], found["hour"])):
        hour, minute, *_ = *map(int, re.split("[:.]", typed)), 0
        times.append((_of_the_day(hour, found["half"]), minute))
    if times[0] > times[-1]:  # 9-5 pm
        times[0] = (times[0][0] + 12) % 24, times[0][1]
    if found["range"]:  # in "from 3 to 6 pm", the second is an item of its own
        del times[1]
    return "–".join((exact if time[1] else whole).format(*time) for time in times) + word


def _of_the_day(hour: int, half: str) -> int:
    return hour % 12 + 12 * (half in "Pp")


def _in_words(found: regex.Match) -> tuple[int, int]:
    part, told = found["part"].lower(), found["told"].lower()
    hour = int(told) if told.isdigit() else HOURS.index(told) + 1
    if found["half"]:
        hour = _of_the_day(hour, found["half"])
    if part.endswith("to"):
        return (hour - 1) % 24 or 12 * (not found["half"]), 45
    return hour, 30 if part.startswith("half") else 15


def _scaled(amount: str, scale: str, locale: Locale) -> str | None:
    if not re.fullmatch(r"\d{1,3}(\.\d{1,6})?", amount):
        return None
    value = Decimal(amount).scaleb(SCALES[scale])
    return numbers.format_compact_decimal(
        value, format_type="long", locale=locale, fraction_digits=6
    )


@cache
def _separators(language: str) -> tuple[str, str] | None:
    """Of thousands and of decimals."""
    if not (locale := locale_of(language)):
        return None
    group = numbers.get_group_symbol(locale)
    return " " if group.isspace() else group, numbers.get_decimal_symbol(locale)
