"""Runs the examples in the README and the manual.

In each page, in order: a block whose first line is a comment with just a file name is saved as that
file; a C block with `main` is compiled and run; and in a `console` block each `$` line
is run, and must print the lines below it, where `...` stands for any text.
"""
import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from command import BUILD, ROOT, write
from etcd import wait_for_clients
from following import Running, nodes_in

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED_ELSEWHERE = {"fleet.md", "python.md", "resharding.md"}


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


def steps_of(text):
    """Each command of a console block, with what it prints."""
    return [step.split("\n", 1)
            for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.M)[1:]]


def output_of(command):
    path = f"{BUILD}:{os.environ['PATH']}"
    result = subprocess.run(["bash", "-c", command], env={**os.environ, "PATH": path}, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, f"{command}\n{result.stdout}"
    return result.stdout


def assert_matches(printed, shown):
    pattern = ".*".join(re.escape(part) for part in shown.strip().split("..."))
    assert re.fullmatch(pattern, printed.expandtabs().strip(), re.S), printed


def run_program(source):
    write("example.c", source)
    printed = output_of(f"cc -std=c11 -Wall -Wextra -Werror example.c -I'{ROOT}/include' "
                        f"-L'{BUILD}' -Wl,-rpath,'{BUILD}' -lhashring-fleet -lhashring "
                        "-pthread && ./a.out")
    assert_matches(printed, "\n".join(re.findall(r"// prints: (.*)", source)))


@pytest.mark.parametrize("page", [
    page for page in PAGES if page.name not in TESTED_ELSEWHERE and
    {"c", "console"} & {language for language, _ in blocks_of(page)}], ids=lambda page: page.name)
def test_examples(page, request):
    os.symlink(ROOT / "examples", "examples")
    os.symlink(BUILD, "build")
    for language, text in blocks_of(page):
        if named := re.match(r"# ([\w.-]+\.\w+)\n", text):
            write(named[1], text)
        elif language == "c" and "int main" in text:
            if shown := re.search(r'etcd://[^"]+', text):
                url = request.getfixturevalue("url")
                output_of(f"hashring publish examples/ring.yaml {url}")
                text = text.replace(shown[0], url)
            run_program(text)
        elif language == "console":
            for command, shown in steps_of(text):
                assert_matches(output_of(command), shown)


def test_a_first_fleet(etcd):
    text = dict(blocks_of(ROOT / "docs/fleet.md"))["console"]
    (setting, _), *steps = steps_of(text.replace("127.0.0.1:2379", etcd.addresses[0]))
    url = setting.removeprefix("url=")
    with contextlib.ExitStack() as followers:
        for command, shown in steps:
            command = command.replace("$url", url)
            if command.endswith("&"):
                followers.enter_context(Running("follower", *command.split()[1:-1]))
            else:
                assert_matches(output_of(command), shown)
            wait_for_clients(url, len(list(Path().glob("follower.log"))))
    assert len(nodes_in("ring.yaml")) == 4


def test_the_example_of_a_new_scheme():
    (scheme,) = (text for _, text in blocks_of(ROOT / "docs/architecture.md"))
    registry = (ROOT / "src/scheme/registry.c").read_text()
    write("scheme.c", scheme + registry.replace("[] = {", "[] = {&hr_scheme_example,", 1))
    write("main.c", """#include <hashring.h>
        int main(void) {
            const char text[] = "{scheme: example, nodes: [a, b, c]}";
            puts(hashring_get_node(hashring_parse(text, sizeof text - 1, 0, 0), "b/99", 4)->name);
        }""")
    assert output_of(f"cc -Wall -Werror -I'{ROOT}/include' -I'{ROOT}/src' main.c scheme.c "
                     f"'{BUILD}/libhashring.a' -lyaml -lm && ./a.out") == "b\n"


def anchors_of(page):
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (file, anchor)
    assert page.parent == ROOT or f"docs/{page.name}" in PAGES[0].read_text()
