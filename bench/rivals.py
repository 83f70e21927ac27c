"""Builds the rivals' shared library, which alone in this project needs Rust, and times them."""
import os
import re
import shutil
import subprocess
import tomllib

from measuring import BUILD, ROOT

MANIFEST = ROOT / "bench/rivals/Cargo.toml"


def what_to_install() -> str | None:
    needed = tomllib.loads(MANIFEST.read_text())["package"]["rust-version"]
    answer = subprocess.run(["cargo", "--version"], capture_output=True,
                            text=True).stdout if shutil.which("cargo") else ""
    found = re.search(r"(\d+)\.(\d+)", answer)
    if found and [*map(int, found.groups())] >= [*map(int, needed.split("."))]:
        return None
    return (f"The rivals section needs cargo {needed} or later, and "
            f"{f'this is {found[0]}' if found else 'none was found'}. "
            "Install Rust from https://rustup.rs, or run `rustup update stable` if you have it.")


def compare() -> None:
    subprocess.run(["cargo", "build", "--quiet", "--release", "--locked", "--manifest-path",
                    MANIFEST, "--target-dir", BUILD / "rivals"],
                   env={**os.environ, "RUSTFLAGS": "-C target-cpu=native"}, check=True)
    print(subprocess.check_output(
        [BUILD / "hashring-bench", "rivals", BUILD / "rivals/release/librivals.so"], text=True),
        end="")
