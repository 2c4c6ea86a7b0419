import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curator import InputError
from curator.data.readers import LINE, delimited, read_ids, read_table, read_text, text

SAMPLES = {
    "double-colon.dat": [("1", "0012", 5), ("1", "12", 3), ("2", "0012", 4)],
    "null-words.csv": [("NA", "nan", 1), ("null", "nan", 2), ("None", "N/A", 3)],
    "same-numbers.csv": [("1", "1"), ("1", "2"), ("2", "1"), ("2", "2")],
    "repeats.csv": [("a", "x", 2), ("a", "x", 5), ("a", "x", 4), ("b", "x", 1)],
    "long-ids.tsv": [("p", "9007199254740993001", 1), ("p", "9007199254740993002", 0)],
    "no-header-text.tsv": [("ana", "kestrel", 4), ("bo", "kestrel", 2), ("bo", "heron", 5)],
    "hash-ids.csv": [("u1", "#rivers", 1), ("#u2", "#rivers", 2), ("u3", "lakes", 3)],
    "comment-head.txt": [("0", "1"), ("0", "2"), ("3", "1")],
    "windows-semicolons.csv": [("Zoë", "Café “Nord”", 3.5), ("Jörg", "Café “Nord”", 4)],
    "active-text.csv": [("=1+1", "[/x]", 1), ("@home", "<b>hi</b>", 2), ("../up", 'it\'s; "so"', 3)],
}

CLEAN = "user,item,rating\nZoë,007,3.5\nbo,x y,-1\n"
DRESSED = {
    "semicolons and decimal commas": "user;item;rating\nZoë;007;3,5\nbo;x y;-1\n",
    "quoted decimal commas": 'user,item,rating\nZoë,007,"3,5"\nbo,x y,−1\n',
    "sep line": "sep=|\nuser|item|rating\nZoë|007|3.5\nbo|x y|-1",
    "title": "Survey, spring 2024\nby the library,,\n,,\n" + CLEAN,
    "comments": "% bip\n# user item\n" + CLEAN.partition("\n")[2],
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n ,,\n"),
    "letter case and order": "Book-Rating,ISBN,User ID\n3.5,007,Zoë\n-1,x y,bo\n",
    "pandas index": ",user,item,rating\n0,Zoë,007,3.5\n1,bo,x y,-1\n",
    "pandas index and no names": ",0,1,2\n0,Zoë,007,3.5\n1,bo,x y,-1\n",
    "R row names": '"user" "item" "rating"\n"1" "Zoë" "007" 3.5\n"2" "bo" "x y" -1\n',
    "padding": 'user , item , rating\n Zoë , "007", 3.5 \nbo,  x y ,-1\n',
    "aligned": 'user  item   rating\nZoë   007    3.5\nbo    "x y"  -1\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unknown header": "who,what,how much\nZoë,007,3.5\nbo,x y,-1\n",
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR with a line break in a cell": 'user,item,rating,note\rZoë,007,3.5,"a\nb"\rbo,x y,-1,\r',
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_reads_with_no_options(rows, name):
    assert rows(Path(__file__).with_name("samples") / name) == SAMPLES[name]


@pytest.mark.parametrize("dress", DRESSED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(rows, saved, dress):
    assert rows(saved(DRESSED[dress])) == [("Zoë", "007", 3.5), ("bo", "x y", -1)]


@pytest.mark.parametrize(
    "content",
    ["#a,#x,1\nb,y,2\n", "ana,heron\nbo,wren\ncy,heron\n", "u1,034545104X\nu2,155061224\nu3,446520802\n"],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(rows, saved, content):
    assert len(rows(saved(content))) == content.count("\n")


def test_ids_that_turn_into_words_late_and_letters_that_come_late_are_kept(rows, saved):
    numeric = "".join(f"{row},{row % 50:03},1\n" for row in range(70_000))
    found = rows(saved((numeric + "Zoë,x,2\n").encode("cp1252")))
    assert (len(found), found[7], found[-1]) == (70_001, ("7", "007", 1), ("Zoë", "x", 2))


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L", "S", "P"]), min_size=1, max_size=4))
def test_utf8_is_never_taken_for_anything_else(tmp_path_factory, id):
    (path := tmp_path_factory.mktemp("utf8") / "ids.txt").write_text(f"a{id}", encoding="utf-8")
    assert read_ids(path) == [f"a{id}"]


def test_a_character_that_is_cut_between_blocks_is_still_utf8(saved):
    for padding in ("", "a", "aa"):
        content = padding + "中" * 1_000_000
        assert read_text(saved(content)) == content


def test_another_encoding_is_named_by_the_user(rows, read, saved):
    path = saved("user,item\n小明,书\n".encode("gbk"))
    assert rows(path, encoding="gbk") == [("小明", "书")]
    assert "--encoding" in read(path).layout.table.warnings[0]
    with pytest.raises(InputError, match="is not utf-8 text"):
        rows(path, encoding="utf-8")
    with pytest.raises(InputError, match="no text encoding"):
        rows(path, encoding="base64")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c,,1", "it has no item"),
        (" ,z,1", "it has no user"),
        ("c", "it has no item"),
        ("c,z,five", "the value 'five' is not a number"),
        ("c,z,inf", "the value 'inf' is not a number"),
        ("c,z,1,2", "it has 4 cells"),
        ('c,"z,1', "a quote opens here"),
        (f"c,{'z' * 5000},1", "an id is over 4,096"),
    ],
    ids=range(8),
)
def test_a_bad_row_is_named_by_file_line_and_cause(rows, saved, row, cause):
    content = f'Title\nuser,item,rating\na,"x\ny",1\n\nb,y,2\n{row}\nd,y,3\n'
    with pytest.raises(InputError, match=rf"data\.csv, line 7: {cause}"):
        rows(saved(content))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("user,item\na,1.23E+18\nb,1,\n", "a spreadsheet has rounded"),
        ("user;item\na;1,23E+18\n", "a spreadsheet has rounded"),
        ("user,item\n1.0,x\n2.0,y\n", "saved them as decimals"),
        ("user,item\na b,x\na\u00a0b,y\n", "two spellings"),
        ("user,item\na,x\nuser,item\nb,y\n", "the heading 'user'"),
        ("user,item\na,x\nTotal,all\n", "a summary"),
    ],
)
def test_damaged_ids_get_a_warning_that_names_the_cause(read, saved, content, warning):
    assert warning in read(saved(content)).layout.table.warnings[0]


def test_a_list_of_ids_keeps_spaces_and_may_have_a_header(saved):
    assert read_ids(saved("Ana B\n007\n\nAna B\nNA\n")) == ["Ana B", "007", "NA"]
    assert read_ids(saved("user_id\n007\n")) == ["007"]
    assert read_ids(saved("Name;Worker\nAna;w1\nBo;w2\n")) == ["w1", "w2"]


def test_ids_typed_on_one_line_are_not_cut_down_to_the_first(saved):
    with pytest.raises(InputError, match="line 1: it could be one id with other cells, or several ids"):
        read_ids(saved("u1, u2, u3\n"))
    assert read_ids(saved('"Smith, Ana"\n')) == ["Smith, Ana"]


def test_expected_names_find_the_header_and_its_spelling(saved):
    table = read_table(saved("Round 1\nTask ID;VALUE\nt1; 4 \nt2;\n"), expect=("task_id", "value"))
    assert table.to_dict(as_series=False) == {"task_id": ["t1", "t2"], "value": ["4", None], LINE: [3, 4]}


IDS = st.text("ab07é中 ,;|\t\"'#=\n", min_size=1, max_size=5).filter(lambda id: id == id.strip())


@given(
    table=st.lists(st.tuples(IDS, IDS, st.integers(-40, 40).map(lambda n: n / 4)), min_size=1, max_size=25),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    block=st.sampled_from([16, 64, 1 << 20]),
)
def test_whatever_the_csv_module_writes_comes_back_with_its_lines(
    read, rows, tmp_path_factory, table, separator, quoting, ending, encoding, block
):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, quoting=quoting, lineterminator=ending)
    lines = []
    for row in [("user", "item", "rating"), *table]:
        lines.append(content.getvalue().count("\n") + 1)
        writer.writerow(row)
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    path.write_bytes(content.getvalue().encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block)
        patch.setattr(delimited, "_BYTES_PER_COLUMN", 1)
        patch.setattr(text, "HEAD_BYTES", max(block, 64))
        assert rows(path) == table
        assert read(path).lines.tolist() == lines[1:]


@given(
    content=st.binary(max_size=60) | st.text('ab1 ,;\t"\n\r#:{[', max_size=60).map(str.encode),
    layout=st.sampled_from([None, "wide", "adjacency"]),
)
def test_any_bytes_give_observations_or_a_message(read, tmp_path_factory, content, layout):
    path = tmp_path_factory.mktemp("bytes") / "data.csv"
    path.write_bytes(content)
    try:
        found = read(path, layout=layout)
    except InputError as error:
        assert error.hint
    else:
        assert len(found.users) == len(found.items) == len(found.lines) > 0


def test_a_line_break_in_a_quoted_cell_between_tabs_stays_in_its_cell(rows, tmp_path):
    (path := tmp_path / "data.tsv").write_text('user\titem\trating\na\tx\t1\nb\t"two\nlines"\t2\n')
    assert rows(path) == [("a", "x", 1), ("b", "two\nlines", 2)]
