import pytest

import ptree
from tests.files import rows_of


@pytest.fixture
def dates_of(read_text_as):
    def read(*texts, **options):
        lines = "".join(f"1;{item};3;{text}\n" for item, text in enumerate(texts))
        store = read_text_as("user;item;rating;date\n" + lines, **options)
        return [row[3] if len(row) > 3 else None for row in rows_of(store)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        *("2004-01-31", "2004/1/31", "31/01/2004", "1/31/2004", "31.01.04", "31 Jan 2004"),
        *("January 31st, 2004", "31-JAN-04", "Sat, 31 Jan 2004", "20040131", "38017"),
        *("1075507200", "1075507200000", "1075507200000000000", "1.0755072E+9", "1.075.507.200"),
        *("2004-01-31T02:00:00+02:00", "2004-01-30 19:00:00.5-0500", "1/31/2004 12:00 AM"),
    ],
)
def test_spelling(dates_of, text):
    assert dates_of(text, "", "NULL") == ["2004-01-31", None, None]


@pytest.mark.parametrize(
    "text", ["2004-01-31T18:00:00", "2004-01-31 18:00Z", "31/1/2004 6:00 pm", "38017,75"]
)
def test_time_of_day(dates_of, text):
    assert dates_of(text) == ["2004-01-31T18:00:00"]


def test_small_numbers_count_days(dates_of):
    assert dates_of("0", "365") == ["1970-01-01", "1971-01-01"]
    assert dates_of("365", "1075507200") == ["1970-01-01T00:06:05", "2004-01-31"]


def test_an_open_order_is_never_guessed(dates_of):
    with pytest.raises(ptree.InputError, match=r"line 3: the date '01/02/2004'.*--date-order"):
        dates_of("03/03/2004", "01/02/2004")
    with pytest.raises(ptree.InputError, match="--date-order"):
        dates_of("19-03-25")
    read = [dates_of("01/02/03", date_order=order)[0] for order in ("dmy", "mdy", "ymd")]
    assert read == ["2003-02-01", "2003-01-02", "2001-02-03"]


@pytest.mark.usefixtures("small_pieces")
def test_one_late_date_settles_the_order_of_all(dates_of):
    early = ["01/02/2004"] * 50
    assert dates_of(*early, "01/13/2004")[0] == "2004-01-02"
    assert dates_of(*early, "13/01/2004")[0] == "2004-02-01"
    with pytest.raises(ptree.InputError, match="do not agree"):
        dates_of("13/01/2004", *early, "01/13/2004")


@pytest.mark.parametrize(
    "text", ["soon", "2004-02-30", "1969-12-31", "2107-01-01", "2004-01-31 25:00", "-5"]
)
@pytest.mark.parametrize("first", ["2004-01-31", "1075507200"])
def test_a_bad_date_names_its_line(dates_of, first, text):
    with pytest.raises(ptree.InputError, match=r"line 3: .* is not a date"):
        dates_of(first, text)
