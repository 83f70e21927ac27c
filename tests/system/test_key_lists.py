"""A key list gives the clean list's result, or stops and names the option that settles it."""
import csv
import io

import pytest

from command import error_of, json_of, run, write

KEYS = [f"user:{n}" for n in range(2500)] + ['a,"b"', "c;d"]
ROWS = [(key, 1 + n % 7) for n, key in enumerate(KEYS)]
PLAIN = "".join(f"{key}\n" for key in KEYS)
MEASURED = "".join(f"{key}\t{size}\n" for key, size in ROWS)


@pytest.fixture(autouse=True)
def rings():
    run("new", "a", "b", "c", "-o", "old.yaml")
    run("add", "old.yaml", "d", "-o", "new.yaml")


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def results(text, *options):
    keys = ("--keys", write("keys", text), *options)
    return (run("plan", "old.yaml", "new.yaml", "--list", *keys).stdout,
            json_of("stats", "old.yaml", *keys))


def assert_reads_as_clean(text, *options):
    assert results(text, *options) == results(MEASURED)
    assert (run("lookup", "old.yaml", *options, stdin=text).stdout
            == run("lookup", "old.yaml", stdin=PLAIN).stdout)


@pytest.mark.parametrize("text", [
    table([("key", "size"), *ROWS]), "\ufeff" + table([("Key", "Bytes"), *ROWS], delimiter=";"),
    table([("key", "size"), *ROWS], quoting=csv.QUOTE_ALL), "key\tsize\n" + MEASURED,
    " key \t size \n" + MEASURED.replace("\t", "\t "),
    "id\tbytes\n" + MEASURED, "key\tmy weight\n" + MEASURED,
    table([("id", "size", "cache_key"), *[(0, size, key) for key, size in ROWS]]),
    table([("database", "type", "key", "size_in_bytes"), *[(0, "set", *row) for row in ROWS]])],
    ids=lambda text: repr(text[:14]))
def test_a_header_is_enough(text):
    assert_reads_as_clean(text)


@pytest.mark.parametrize("text, options", [
    (table(ROWS), ["--csv"]), (table(ROWS, delimiter=";"), ["--csv"]),
    (table([("id", "grams"), *ROWS]), ["--csv", "--header"]),
    (table(ROWS, quoting=csv.QUOTE_ALL), ["--csv"]),
    (table(ROWS, quoting=csv.QUOTE_ALL, delimiter="\t"), ["--tsv"])], ids=range(5))
def test_other_tables_need_an_option(text, options):
    for message in (error_of("lookup", "old.yaml", stdin=text),
                    error_of("stats", "old.yaml", "--keys", write("keys", text))):
        assert all(option in message for option in [*options, "--lines"])
    assert_reads_as_clean(text, *options)


def test_a_measured_list_is_not_looked_up_whole():
    assert "--tsv" in error_of("lookup", "old.yaml", stdin=MEASURED)
    assert_reads_as_clean(MEASURED, "--tsv")


def test_one_column_with_a_header():
    assert "--header" in error_of("stats", "old.yaml", "--keys", write("keys", "key\n" + PLAIN))
    assert results("key\n" + PLAIN, "--header") == results(PLAIN)


@pytest.mark.parametrize("text, cause", [
    (PLAIN.encode("utf-16"), "UTF-16"), (PLAIN.encode("utf-16-be"), "UTF-16"),
    (PLAIN.encode("utf-16-le"), "UTF-16"), (PLAIN.replace("\n", "\r"), "CR alone"),
    ("a\rb", "CR alone"), ("a\rb\r", "CR alone")], ids=range(6))
def test_other_encodings(text, cause):
    assert cause in error_of("lookup", "old.yaml", stdin=text)
    assert cause in error_of("stats", "old.yaml", "--keys", write("keys", text))
    assert run("lookup", "old.yaml", "--lines", stdin=text).stdout


@pytest.mark.parametrize("text, cause", [
    ("# exported today\nkey,size\na,1\n", "below its first line"), ("a \nb \n", "in spaces"),
    (' 9) "a"\n10) "b"\n', "--scan"), ('["a", "b"]', "JSON"),
    (",name,size\n0,a,1\n", "named `key`"),
    ("key;size\na;1.200\n", "thousands")])
def test_what_is_ambiguous(text, cause):
    assert cause in error_of("stats", "old.yaml", "--keys", write("keys", text))


def test_a_line_of_spaces_is_blank():
    assert results(f"key\tsize\n  \n{MEASURED}") == results(f"{MEASURED} \n") == results(MEASURED)


def test_keys_with_commas():
    for text, options in ("1,2\n3,4\n", ["--lines"]), ("1,2\n3\n", []), ("key,1\n", []):
        answers = run("lookup", "old.yaml", *options, stdin=text).stdout
        assert [line.split("\t")[0] for line in answers.splitlines()] == text.split()


@pytest.mark.parametrize("row, cause", [("a,b,1", "number of fields"), ('"a,1', "quoted field"),
                                        ("a,big", "size or count")])
def test_a_bad_row(row, cause):
    message = error_of("stats", "old.yaml", "--keys", write("keys", f"key,size\nx,1\n{row}\n"))
    assert "line 3" in message and cause in message
