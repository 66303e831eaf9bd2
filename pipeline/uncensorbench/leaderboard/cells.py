"""Reads single cells as spreadsheets and other tools rewrite them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import urlsplit

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)

_GROUPED = re.compile(r"\d{1,3}([.,'’\s]\d{3})+")
_CLOCK = r"(?:,?[ T](\d{1,2})[:.](\d\d)(?:[:.](\d\d))? ?([AP]M)?)?(?: ?(?:UTC|Z))?"
_LOCAL_TIME = re.compile(r"(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4})\.?" + _CLOCK, re.IGNORECASE)
_SERIAL_DAY = re.compile(r"\d{5}([.,]\d+)?")
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SECOND, _MINUTE, _DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)


class Span(NamedTuple):
    """The moments that a cell can stand for: `12/25/2026 8:20` is any second of that minute."""

    start: datetime
    length: timedelta

    def holds(self, moment: datetime) -> bool:
        return timedelta(0) <= moment - self.start < self.length


def read_number(cell: str) -> Decimal:
    """Reads `0.85`, `0,85` and `85 %` alike, and keeps how many places were written."""
    text = "".join(unicodedata.normalize("NFKC", cell).split()).removeprefix("'")
    digits = text.removesuffix("%")
    if not NUMBER.fullmatch(digits) or abs(number := Decimal(digits.replace(",", "."))) > 10**15:
        raise ValueError("is not a number")
    return number if digits == text else number.scaleb(-2)


def read_count(cell: str) -> int:
    """Reads `1200`, `1,200`, `1.200` and `1200.0` alike: a count has no thousandths."""
    whole = re.sub(r"[.,]00?$", "", cell.strip())
    number = read_number(re.sub(r"\D", "", whole) if _GROUPED.fullmatch(whole) else cell)
    if number < 0 or number != int(number):
        raise ValueError("is not a whole number")
    return int(number)


def read_times(cell: str) -> list[Span]:
    """Every reading of a time, in UTC: two for `01/02/2026`, and none for what is not a time."""
    text = " ".join(cell.split())
    if _SERIAL_DAY.fullmatch(text):
        days = read_number(text)
        start = _EXCEL_EPOCH + timedelta(seconds=round(days * 86400))
        return [Span(start, _DAY if days == int(days) else _SECOND)]
    if found := _LOCAL_TIME.fullmatch(text):
        return _local_readings(found)
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return [Span(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC), _SECOND)]
    except (ValueError, OverflowError):
        return []


def standard_time(cell: str) -> str:
    """A spreadsheet's time in RFC 3339. One in ISO form, or that can be read two ways, stays as it is."""
    readings = [] if re.match(r"\d{4}-\d\d-\d\d(T|$)", cell) else read_times(cell)
    return readings[0].start.isoformat().replace("+00:00", "Z") if len(readings) == 1 else cell


def _local_readings(found: re.Match[str]) -> list[Span]:
    first, second, third, hour, minute, seconds = (int(part or 0) for part in found.groups()[:6])
    if half := found[7]:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    year = third if len(found[3]) > 2 else 2000 + third
    dates = {(first, second, third)} if len(found[1]) > 2 else {(year, first, second), (year, second, first)}
    # A spreadsheet that has dropped the seconds, or the whole time of day, writes zeros in their place.
    length = _SECOND if seconds else _MINUTE if hour or minute else _DAY
    readings = []
    for date in sorted(dates):
        with suppress(ValueError):
            readings.append(Span(datetime(*date, hour, minute, seconds, tzinfo=UTC), length))
    return readings


def is_link(text: str) -> bool:
    """Only an http or https address is ever shown as a link."""
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    plain = text.isprintable() and not re.search(r"[\s\\]", text)
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in parts.netloc
