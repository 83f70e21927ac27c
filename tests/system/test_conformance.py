"""The command gives the real programs' answers, from each case's ring file and by import."""
import pytest

from command import ROOT, run, write

CASES = sorted(path.parent for path in (ROOT / "tests/conformance").glob("*/ring.yaml"))
IMPORTS = [case for case in CASES if (case / "import.args").exists()]


def assert_answers(ring, case):
    expected = (case / "expected.tsv").read_bytes().decode()
    keys = "".join(line.split("\t")[0] + "\n" for line in expected.split("\n")[:-1])
    assert run("lookup", ring, stdin=keys).stdout == expected


def test_the_cases_are_all_there():
    assert (len(CASES), len(IMPORTS)) == (67, 40)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_ring_file(case):
    assert_answers(case / "ring.yaml", case)


@pytest.mark.parametrize("saved_on_windows", [False, True])
@pytest.mark.parametrize("case", IMPORTS, ids=lambda case: case.name)
def test_import(case, saved_on_windows):
    format_name, file, *options = (case / "import.args").read_text().split()
    text = (case / file).read_bytes()
    if saved_on_windows:
        if format_name == "ketama":  # libketama refuses a blank line that ends in CR LF
            text = text.replace(b"\n\n", b"\n")
        text = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")
    run("import", format_name, write(file, text), *options, "-o", "ring.yaml")
    assert_answers("ring.yaml", case)
