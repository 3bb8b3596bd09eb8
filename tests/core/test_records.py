import gzip
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alula import InputError
from alula.core.tables.dates import date_of, minutes_of
from alula.core.tables.records import read_records

COLUMNS = {"tail": ("registration",), "date": (), "time": ("off blocks",), "hours": (), "seats": ()}
CLEAN = "tail,date,time,hours\nN1,2024-01-15,13:05,1234.5\n=É 2,2024-02-03,24:00,10.25\n"
SPELLINGS = {
    "clean": CLEAN,
    "aliases": CLEAN.replace("tail", " REGISTRATION").replace("time", "Off_Blocks (local)"),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "grouped": CLEAN.replace("1234.5", '"$1,234.5"'),
    "titles": "Fleet, by date\nhours: all\n\n" + CLEAN.replace("\n=", "\n,,,\n\n=") + "\n SOURCE: us, 2024",
    "total": CLEAN + "Total,,,1244.75\n",
    "average": CLEAN + "Average,,,622.4\n",
    "units": CLEAN.replace("hours\n", "hours\n,,(local),(h)\n"),
    "header again": CLEAN.replace("\n=", "\ntail,date,time,hours\n="),
    "month first": CLEAN.replace("2024-01-15", "1/15/2024 12:00:00 AM").replace("2024-02-03", "2/3/24"),
    "day first": CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "03/02/2024"),
    "names": CLEAN.replace("2024-01-15", "15-Jan-24").replace("2024-02-03", '"February 3rd, 2024"'),
    "serials": CLEAN.replace("2024-01-15", "45306").replace("13:05", "0.545138889"),
    "military": CLEAN.replace("13:05", "1305.0").replace("24:00", "2400"),
    "twelve hours": CLEAN.replace("13:05", "1:05 p.m."),
}


def read(tmp_path, text, most=10):
    path = tmp_path / "fleet.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    records = read_records(path, COLUMNS, ["tail"], most=most)
    columns = records.dates("date"), records.times("time"), records.numbers("hours", least=0)
    return records.text("tail"), *(column.tolist() for column in (*columns, records.numbers("seats", 7)))


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_give_the_same_records(tmp_path, text):
    days = [date(2024, 1, 15), date(2024, 2, 3)]
    assert read(tmp_path, text) == (["N1", "=É 2"], days, [785, 1440], [1234.5, 10.25], [7, 7])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2024-01-15", "01/02/2024"), "row 2, column 'date': 01/02/2024 may have its day or its month"),
        (SPELLINGS["day first"].replace("03/02", "02/13"), "has its day first and 02/13/2024 its month"),
        (CLEAN.replace("02-03", "02-30"), "row 3, column 'date'.* not a day of the calendar"),
        (CLEAN.replace("13:05", "1375"), "row 2, column 'time'.* between 00:00 and 24:00"),
        (CLEAN.replace("13:05", "13").replace("24:00", "9"), "hours or minutes"),
        (CLEAN.replace("10.25", ""), "row 3, column 'hours': is empty"),
        (CLEAN.replace("10.25", "-1"), "row 3.* at least 0"),
        (CLEAN.replace("10.25", "inf"), "row 3.* not a finite number"),
        (CLEAN.replace("10.25", "10,25"), "row 3 has 5 cells under 4 names"),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234").replace("10.25", "9"), "decimals or thousands"),
        (CLEAN + "N3\n", "row 4, column 'date': is empty"),
        (CLEAN.replace("tail", "ship"), "no column for tail; name one 'tail' or 'registration'"),
        (CLEAN.replace("hours", "Tail"), "columns 1 and 4 could each be tail"),
        (CLEAN + "N3,2024-01-01,0:00,1\n" * 9, "more than 10 rows"),
        ("tail,date\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_errors_name_the_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"fleet\.csv\.gz: .*{message}"):
        read(tmp_path, text)


def test_a_header_settles_ambiguous_dates_and_moments_are_in_utc(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Date (MM/DD/YYYY),time\n01/02/2024,2024-01-02T00:30:15+01:30\n")
    records = read_records(path, COLUMNS, most=1)
    assert records.dates("date")[0] == np.datetime64("2024-01-02")
    assert records.moments("time")[0] == np.datetime64("2024-01-01T23:00:15")


@settings(derandomize=True, max_examples=50)
@given(st.datetimes().filter(lambda it: it.year > 1000), st.sampled_from(["%Y%m%d", "%d.%m.%Y", "%a %d %B %Y"]))
def test_any_moment_is_read_back(moment, spelling):
    for clock in ("%H:%M", "%I:%M %p"):
        cell = moment.strftime(f"{spelling} {clock}")
        assert (date_of(cell, True), minutes_of(cell)) == (moment.date(), 60 * moment.hour + moment.minute)
