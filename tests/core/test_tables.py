import pytest

from enmhw import InputError
from enmhw.tables import Table, format_table, numbers, read_table

ROWS = [[1.5, -2], [30, 0.25]]
PUTTY = "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2027.01.04 12:01:02 =~=~=~=~=~=~=~=~=~=~=~=\r\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "left,right\n1.5,-2\n30,0.25\n",
        "\ufeffleft,right\r\n1.5,-2\r\n30,.25",
        "left,right\r1.5,-2\r3e1,0.25\r",
        "left;right\n1,5;-2\n30;0,25\n",
        "sep=;\nleft;right\n1.5;-2\n30;0.25\n",
        "left\tright\n1,5\t−2\n30\t0,25\n",
        "left  right\n1.5   -2\n30    0.25\n",
        "left | right\n1.5 | -2\n30 | 0.25\n",
        '"LEFT", "Right"\n"1,5", "-2"\n"+30", "0,25"\n',
        "Run 7, on Monday\n,\n\nleft,right\n\n1.5,-2\n,\n30,0.25\n\n",
        "The left and right wheels,,\nleft,right,\n1.5,-2,\n30,0.25,\n",
        ",left,right\n0,1.5,-2\n1,30,0.25\n",
        "# left,right\n1.5,-2\n# paused\n30,0.25\n",
        "left,right\n1.5,-2\nleft,right\n30,0.25\n",
        "left,right\r\r\n1.5,-2\r\r\n30,0.25\r\r\n",
        "left right \n1.5 -2 \n30 0.25 \n",
        "Date,2027\nRun,7\n\nleft,right\n1.5,-2\n30,0.25\n",
        "left,right\n# started\n1.5,-2\n30,0.25\n",
        "12:01:02.345 -> left,right\r\n12:01:02.378 -> 1.5,-2\r\n12:01:02.411 -> 30,0.25\r\n12:01:02.444 -> ",
        "12:01:02.345 > left\tright\n12:01:02.378 > 1.5\t-2\n12:01:02.411 > 30\t0.25\n",
        "[2027-01-04 12:01:02.345] left right\n[2027-01-04 12:01:02.378] 1.5 -2\n[12:01:02.411] 30 0.25\n",
        f"{PUTTY}left,right\r\n1.5,-2\r\n{PUTTY}left,right\r\n30,0.25\r\n",
        "25\nBooting...\nleft,right\n1.5,-2\n30,0.25\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    assert read_table(saved(text), ["left", "right"]).tolist() == ROWS
    guessed = Table(saved(text))
    assert [name.lower() for name in guessed.names] == ["left", "right"]
    assert numbers(guessed, guessed.names).tolist() == ROWS


def test_columns_are_found_by_name_among_others(saved):
    path = saved('note,right,left\n"two\nlines\u2028, and more",-2,1.5\n,0.25,30\n')
    assert read_table(path, ["left", "right"]).tolist() == ROWS
    assert [Table(path).holds_numbers(name) for name in ("note", "left")] == [False, True]
    assert read_table(saved("right,left\n-2,1.5\n0.25,30\n"), ["left", "right"]).tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("left,right\n1.5,-2\n30,0.25\n4", 'line 4: left out "4", which may be cut off'),
        ("left,right\n1.5,-2\n30,0.25\n4,-", 'line 4: left out "4,-"'),
        (f"{PUTTY}left,right\n1.5,-2\n30,0.25\n4,10", 'line 5: left out "4,10"'),
        ("3,9\n7,8\nleft,right\n1.5,-2\n30,0.25\n", "left out 2 rows above the header"),
    ],
)
def test_the_cut_ends_of_a_recording_are_left_out_aloud(saved, caplog, text, warning):
    assert numbers(Table(saved(text)), ["left", "right"]).tolist() == ROWS
    assert warning in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Name,Ann,\nRun,7,\nleft,right,note\n1.5,-2,ok\n30,0.25\n",
        'left,right,"a note\nin two lines"\n1.5,-2,\n30,0.25,',
        "left right turn\n1.5 -2 yes\n30 0.25 no\n",
        "mark,left,right\naverage,1.5,-2\naverage,30,0.25\n",
    ],
)
def test_titles_and_text_columns_change_nothing(saved, text):
    assert read_table(saved(text), ["left", "right"]).tolist() == ROWS
    assert numbers(Table(saved(text)), ["left", "right"]).tolist() == ROWS


def test_an_accent_matches_however_it_is_composed(saved):
    assert read_table(saved("E\u0301clat\u00a0max\n3\n"), ["éclat max"]).tolist() == [[3]]


def test_a_header_alone_is_an_empty_table(saved):
    assert read_table(saved("left,right\n\n"), ["left", "right"]).shape == (0, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header line"),
        ("left,rigth\n1,2\n", 'no header names the column "right" .did you mean "rigth"'),
        ("left,right,right\n1,2,3\n", 'line 1: 2 columns are named "right"'),
        ("left,right\n1,5,2,5\n", "line 2: it has 4 cells, but the header has 2"),
        ("left,right\n1,2\n3\n", 'line 3: it has 1 cell, but the header has 2: "3"'),
        ("left,right\n1,2\n3,\n", 'line 3: "right" is empty'),
        ("left right speed\n1 2 3\n4 6\n", "line 3: it has 2 cells"),
        ("left,right\n1,2\nLow battery\n3,4\n", 'line 3: .*"Low battery"'),
        ("day,left,right\nMon,1,2\nTue,3,4\nTotal,4,6\n,,\n", 'line 4: "Total" is a summary'),
        ("left\tright\tgain\n1.023\t2\t0,5\n", "line 2: 1.023 has a point, but line 2 has a decimal comma"),
        ("left,right\n1,1e308\n", "should be within ±1e.29"),
        ("left,right\n1,nan\n", 'line 2: "right" is "nan"'),
        ("left,right\n1,1e999\n", 'line 2: "right" is "1e999"'),
        ("left,right\n1,1_000\n", 'line 2: "right" is "1_000"'),
        ("left,right\n1,12%\n", 'line 2: "right" is "12%"'),
        ('left,right\n1,"2\n', "line 2: unexpected end of data"),
        ("left;right\n1.023;2\n", "line 2: 1.023 may be a fraction or have a thousands separator"),
        ('left,right\n"1,023",2\n', "line 2: 1,023 may be a fraction"),
        ("left;right\n1,5;2\n2.5;3\n", "line 3: 2.5 has a point, but line 2 has a decimal comma"),
    ],
)
def test_what_could_mean_two_things_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text), ["left", "right"])


@pytest.mark.parametrize("text", ["1,2\n3,4\n5,6\n", "1,2,cat\n3,4,dog\n", "left,right\n"])
def test_a_row_of_data_is_never_taken_for_a_header(saved, text):
    with pytest.raises(InputError, match="no line of column names stands above rows of numbers"):
        Table(saved(text))


def test_a_row_of_units_is_never_taken_for_a_header(saved):
    with pytest.raises(InputError, match="line 1 or 2 could be the header"):
        Table(saved("x,y,time\nmm,cm,s\n1,2,3\n"))


def test_a_name_that_looks_like_a_formula_is_written_as_text_and_read_back(saved):
    names = ["=1+1", 'a,"b"']
    text = format_table(names, ROWS)
    assert text.startswith("'=1+1,")
    assert read_table(saved(text), names).tolist() == ROWS
