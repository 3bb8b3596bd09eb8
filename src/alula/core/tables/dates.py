"""Dates and times of day, as people and spreadsheets spell them. A ValueError says what is wrong with a cell."""

import re
from collections.abc import Collection
from datetime import date, timedelta

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
SHEET_EPOCH = date(1899, 12, 30)
DAY = 1440  # min
CLOCK = re.compile(
    r"(?:^|(?<=[\st]))(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?=\s*[ap]\.?m))"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<part>\d\d)?)?$"
)
MILITARY = re.compile(r"(\d{1,4})(?:[.,]0|z)?")
SERIAL = re.compile(r"(\d{5}|0)([.,]\d+)?")  # days since the spreadsheets' epoch
YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)|(\d{4})(\d\d)(\d\d)")


def day_comes_first(cells: Collection[str], header: str) -> bool:
    """Whether 03/04/2024 is in April: by the column's other dates, or else its header, or else by dots."""
    dates = [found for cell in cells if (found := YEAR_LAST.match(cell))]
    by_day = next((found[0] for found in dates if int(found[1]) > 12 >= int(found[3])), None)
    by_month = next((found[0] for found in dates if int(found[3]) > 12 >= int(found[1])), None)
    if by_day and by_month:
        raise ValueError(f"{by_day} has its day first and {by_month} its month; write every date as YYYY-MM-DD")
    if by_day or by_month:
        return bool(by_day)
    if hint := re.search(r"\b(d+\W?m+|m+\W?d+)\W?yy", header.lower()):
        return hint[1].startswith("d")
    for found in dates:
        if found[2] != "." and int(found[1]) != int(found[3]) and int(found[1]) <= 12:
            raise ValueError(
                f"{found[0]} may have its day or its month first, and no date in the column shows which; "
                "write dates as YYYY-MM-DD, or add (DD/MM/YYYY) or (MM/DD/YYYY) to the column's name"
            )
    return True


def date_of(cell: str, day_first: bool) -> date:
    text = CLOCK.sub("", cell.lower()).strip(" ,t")
    numbers = re.findall(r"\d+", text)
    months = [MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]{3,}", cell.lower()) if word[:3] in MONTHS]
    if (serial := SERIAL.fullmatch(text)) and serial[1] != "0":
        return SHEET_EPOCH + timedelta(int(serial[1]))
    if found := YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := YEAR_LAST.fullmatch(text):
        day, month = (int(found[place]) for place in ((1, 3) if day_first else (3, 1)))
        year = int(found[4])
    elif len(months) == 1 and len(numbers) == 2:
        month, (day, year) = months[0], map(int, numbers[::-1] if len(numbers[0]) == 4 else numbers)
    else:
        raise ValueError(f"{cell!r:.40} is not a date; write it as YYYY-MM-DD")
    try:
        return date(year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day)
    except (ValueError, OverflowError):
        raise ValueError(f"{cell!r:.40} is not a day of the calendar") from None


def minutes_of(cell: str) -> float:
    """Since midnight, as the clock shows it: 2400 is 1440. A date before the time is passed over."""
    text = cell.lower()
    if clock := CLOCK.search(text):
        hour, minute = int(clock["hour"]), int(clock["minute"] or 0) + _float(clock["second"]) / 60
        if clock["half"] and hour <= 12:
            hour = hour % 12 + 12 * (clock["half"] == "p")
    elif military := MILITARY.fullmatch(text):
        hour, minute = divmod(int(military[1]), 100)
    elif (serial := SERIAL.fullmatch(text)) and serial[2] and (serial[1] != "0" or len(serial[2]) > 3):
        return round(_float(serial[2]) * DAY * 60) / 60
    else:
        raise ValueError(f"{cell!r:.40} is not a time of day; write it as HH:MM")
    if minute >= 60 or 60 * hour + minute > DAY:
        raise ValueError(f"{cell!r:.40} is not a time between 00:00 and 24:00")
    return 60 * hour + minute


def minutes_into(cell: str) -> float:
    """From the start of the cell's date to its moment: 0 for a bare date, and in UTC where it names an offset."""
    if clock := CLOCK.search(cell.lower()):
        zone = clock["zone"] or "+0"
        return minutes_of(cell) - 60 * int(zone) - int(zone[0] + (clock["part"] or "0"))
    return minutes_of(cell) if (serial := SERIAL.fullmatch(cell)) and serial[2] else 0.0


def _float(digits: str | None) -> float:
    return float((digits or "0").replace(",", "."))
