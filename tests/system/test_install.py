"""Packages, and programs outside the checkout that build against them."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from command import BUILD, ROOT, primaries, run, write

PROGRAM = r"""#include <hashring.h>
#include <stdio.h>
int main(int argc, char **argv) {
    hashring *ring = argc == 2 ? hashring_load(argv[1], NULL) : NULL;
    puts(hashring_get_node(ring, "user:42", 7)->name);
    hashring_free(ring);
    return 0;
}
"""
RING = ROOT / "examples/ring.yaml"
STRICT = "-Wall -Wextra -Wconversion -Wpedantic -Werror"


def shell(command, **variables):
    result = subprocess.run(["bash", "-euc", command], env={**os.environ, **variables}, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout
    return result.stdout


def assert_looks_up(program, ring=RING, **variables):
    assert shell(f"{program} '{ring}'", **variables).split() == primaries(RING, ["user:42"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install '{BUILD}' --prefix {folder}")
    return folder


@pytest.mark.parametrize("compiler, linking", [("cc -std=c11", ""), ("c++ -std=c++11 -x c++", ""),
                                               ("cc -static", "--static")])
def test_pkg_config(prefix, compiler, linking):
    (description,) = prefix.rglob("hashring.pc")
    write("main.c", PROGRAM)
    shell(f"{compiler} {STRICT} main.c $(pkg-config {linking} --cflags --libs hashring)",
          PKG_CONFIG_PATH=str(description.parent))
    assert_looks_up("./a.out", LD_LIBRARY_PATH=str(description.parents[1]))


def build_with_cmake(finding, options=""):
    write("main.c", PROGRAM)
    write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.21)
        project(user C)
        {finding}
        add_executable(shared main.c)
        target_link_libraries(shared PRIVATE hashring::hashring)
        add_executable(static main.c)
        target_link_libraries(static PRIVATE hashring::static)""")
    shell(f"cmake -B out {options} && cmake --build out --parallel 2")
    assert_looks_up("out/shared")
    assert_looks_up("out/static")


def test_find_package(prefix):
    build_with_cmake("find_package(hashring 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_wholly_static_program(prefix):
    write("main.c", PROGRAM)
    write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.21)
        project(user C)
        find_package(hashring REQUIRED)
        add_executable(static main.c)
        target_link_libraries(static PRIVATE hashring::static -static)""")
    shell(f"cmake -B out -DCMAKE_PREFIX_PATH={prefix} && cmake --build out")
    assert_looks_up("out/static")


def test_the_fleet_library(prefix, url):
    run("publish", RING, url)
    write("main.c", PROGRAM.replace("ring.h", "ring-fleet.h").replace("_load", "_fleet_load"))
    write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.21)
        project(user C)
        find_package(hashring REQUIRED)
        foreach(library fleet fleet_static)
          add_executable(${library} main.c)
          target_link_libraries(${library} PRIVATE hashring::${library})
        endforeach()""")
    (description,) = prefix.rglob("hashring-fleet.pc")
    shell(f"cmake -B out -DCMAKE_PREFIX_PATH={prefix} && cmake --build out && "
          f"c++ -x c++ {STRICT} main.c $(pkg-config --cflags --libs hashring-fleet)",
          PKG_CONFIG_PATH=str(description.parent))
    for program in ["./a.out", "out/fleet", "out/fleet_static"]:
        assert_looks_up(program, url, LD_LIBRARY_PATH=str(description.parents[1]))


def test_the_archives_members_have_names_of_their_own():
    members = shell(f"ar t '{BUILD}/libhashring.a'").split()
    assert len(members) == len(set(members)) > 50


def test_the_source_tarball_through_fetch_content_needs_only_the_librarys_dependencies():
    shell(f"cpack --config '{BUILD}/CPackSourceConfig.cmake' -B . && tar xf hashring-*.tar.gz")
    (source,) = (path.resolve() for path in Path().glob("hashring-*") if path.is_dir())
    assert not [*source.glob("build*"), *source.glob(".git")]
    shell(f"cd {source} && git init -b main && git add . && "
          "git -c user.name=Test -c user.email=test@localhost commit --no-gpg-sign -m Everything")
    build_with_cmake(f"""include(FetchContent)
        FetchContent_Declare(hashring GIT_REPOSITORY {source.as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(hashring)""")
    looked_for = Path("out/CMakeCache.txt").read_text()
    assert not re.search("curl|jansson|hiredis|libssl|scdoc|cmocka|Python3", looked_for)


def test_the_debian_package():
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B . && dpkg-deb -x hashring_*.deb root")
    assert "libyaml-0-2" in shell("dpkg-deb -f hashring_*.deb Depends")
    assert shell(f"root/usr/bin/hashring lookup '{RING}' k") == run("lookup", RING, "k").stdout
    for name in ["hashring.h", "libhashring.so.0", "libhashring.a", "hashring.pc", "hashring.1*",
                 "hashring-config.cmake", "_hashring", "completions/hashring"]:
        assert list(Path("root/usr").rglob(name)), name


@pytest.mark.parametrize("name", ["hashring", "hashring-fleet"])
def test_a_library_has_a_soname_and_exports_just_its_headers_functions(name):
    library = BUILD / f"lib{name}.so"
    assert f"soname: [lib{name}.so.0]" in shell(f"readelf -d '{library}'")
    header = re.sub(r"/\*.*?\*/", "", (ROOT / f"include/{name}.h").read_text(), flags=re.S)
    declared = {name for name in re.findall(r"\b(hashring_\w+)\(", header)
                if not name.endswith("_fn")}
    assert set(shell(f"nm -D --defined-only '{library}'").split()[2::3]) == declared


def test_the_test_vectors_are_where_the_specification_says(prefix):
    installed = prefix / "share/doc/hashring/docs/test-vectors.json"
    assert installed.read_bytes() == (ROOT / "docs/test-vectors.json").read_bytes()


def test_the_manual_has_every_command(prefix):
    page = (prefix / "share/man/man1/hashring.1").read_text()
    assert all(f".SH {name}\n" in page for name in ["NEW", "LOOKUP", "PLAN", "MIGRATE"])
    assert sorted(path.name for path in prefix.glob("share/man/*/*")) == [
        "hashring.1", "hashring.3", "hashring.5"]
