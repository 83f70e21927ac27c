"""A pytest plugin. Each test writes a server's answers as a conformance case, and checks that."""
import random
import shutil
from pathlib import Path

import pytest

from command import ROOT, write
from conftest import in_scratch_folder, servers  # noqa: F401 (fixtures)
from test_conformance import assert_answers, import_case


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="rewrite the cases in tests/conformance")
    parser.addoption("--seed", default="0", help="make other clusters and keys")


def write_rows(path, rows):
    write(path, "".join("\t".join(row) + "\n" for row in rows))


def check_case(name, origin, arguments, files, answers):
    """`answers` has a key and its nodes in each row. Gives the case's folder."""
    case = Path(name).resolve()
    case.mkdir()
    for file, text in {"origin.txt": origin + "\n", "import.args": arguments + "\n",
                       **files}.items():
        write(case / file, text)
    write_rows(case / "expected.tsv", answers)
    import_case(case, output=case / "ring.yaml")
    assert_answers(case / "ring.yaml", case)
    return case


@pytest.fixture
def record(request):
    def copy(case):
        if request.config.getoption("record"):
            kept = ROOT / "tests/conformance" / case.name
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(case, kept)
    return copy


@pytest.fixture
def generator(request):
    return random.Random(f"{request.node.name} {request.config.getoption('seed')}")
