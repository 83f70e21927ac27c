"""The core on its own: amalgamated, and as a CMake target."""
import os
import re
import subprocess
import sys

from command import BUILD, ROOT, write
from module import PACKAGES

CORE = ROOT / "tests/core"
# Each block has a header, so a pointer that crosses to or from libc's allocator ends the program.
ALLOCATOR = r"""
#include <stdio.h>
#include <stdlib.h>
static long held, taken;
static void *counted(char *block) { return held++, taken++, block + 16; }
static void *my_malloc(size_t size) { return counted(malloc(size + 16)); }
static void *my_calloc(size_t count, size_t size) { return counted(calloc(1, count * size + 16)); }
static void my_free(void *block) { if (block) held--, free((char *)block - 16); }
static void *my_realloc(void *block, size_t size) {
    return block ? (char *)realloc((char *)block - 16, size + 16) + 16 : my_malloc(size);
}
__attribute__((destructor)) static void report(void) { printf("%ld of %ld\n", held, taken); }
#define HASHRING_MALLOC my_malloc
#define HASHRING_CALLOC my_calloc
#define HASHRING_REALLOC my_realloc
#define HASHRING_FREE my_free
#include "core/hashring.c"
"""
MODULE = """#include <hashring.h>
int count(void) { return (int)hashring_node_count(hashring_new(0, 0)); }
"""


def shell(command, **variables):
    return subprocess.check_output(command, shell=True, text=True, env=os.environ | variables)


def exported_by(library):
    return shell(f"nm -D --defined-only -j {library}").split()


def test_the_amalgamation_with_another_allocator():
    shell(f"'{ROOT}/scripts/amalgamate' core")
    shell(f"{sys.executable} -B '{CORE}/write_cases.py' >cases.c", PYTHONPATH=str(PACKAGES))
    write("own.c", ALLOCATOR)
    shell(f"cc -O1 -Wall -Wextra -Werror -fPIC -c own.c && cc -Icore -I'{CORE}' own.o cases.c "
          f"'{CORE}/check.c' -lm")
    assert re.fullmatch(r"(\d\d+) of \1 rings give their answers\n0 of \d{4,}\n", shell("./a.out"))
    shell(f"cc -shared -fPIC -Icore {write('module.c', MODULE)} own.o -lm -o module.so")
    assert exported_by("module.so") == ["count"]


def test_a_module_that_links_the_static_library_exports_none_of_its_names():
    shell(f"cc -shared -fPIC -I'{ROOT}/include' {write('module.c', MODULE)} "
          f"'{BUILD}/libhashring.a' -o module.so")
    assert exported_by("module.so") == ["count"]


def configure(target, options):
    write("main.c", MODULE + "int main(void) { return count(); }")
    write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.21)
        project(user C)
        add_subdirectory("{ROOT}" hashring EXCLUDE_FROM_ALL)
        add_executable(user main.c)
        target_link_libraries(user PRIVATE {target})""")
    shell(f"cmake -B out {options} && cmake --build out --parallel 2 && out/user")
    return shell("ldd out/user")


def test_the_core_needs_no_libyaml():
    assert "hashring" not in configure("hashring::core", "-DHASHRING_CORE_ONLY=ON")
    assert "HASHRING_yaml" not in shell("cat out/CMakeCache.txt")


def test_build_shared_libs_is_respected():
    assert "hashring" not in configure("hashring::hashring", "-DBUILD_SHARED_LIBS=OFF")
    assert "libhashring-core.so" in configure("hashring::core", "-DBUILD_SHARED_LIBS=ON")


def test_only_placements_and_schemes_name_a_kind_of_placement():
    kinds = re.compile(r"placement/(kinds|points/)|hr_\w+_ops\b(?<!placement_ops)"
                       r"|hr_table(?!_memory)"
                       r"|placement(\.|->)(points|partitions|residues|ranges|computed)\b")
    naming = {path.relative_to(ROOT).parts[:2] for folder in ("src", "cli", "python")
              for path in (ROOT / folder).rglob("*.[ch]") if kinds.search(path.read_text())}
    assert naming == {("src", "placement"), ("src", "scheme")}
