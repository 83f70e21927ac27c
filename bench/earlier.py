"""The sections whose baseline is an earlier commit, which had vector lanes for MD5 alone and
bounded loads under one lock."""
import os
import subprocess
import sys

from measuring import BUILD, ROOT

COMMIT = "06edd6a"


def compare(program: str, *section: str) -> None:
    folder = BUILD / f"commit-{COMMIT}"
    library = folder / "build/libhashring.so"
    if not library.exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode:
            print(f"Not timed: this section builds commit {COMMIT}, which is missing from this "
                  "copy's git history. Run it in a full clone.", file=sys.stderr)
            return
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        for arguments in (["-B", "build", "-DHASHRING_COMMAND=OFF"],
                          ["--build", "build", "--target", "hashring", f"-j{os.cpu_count()}"]):
            subprocess.run(["cmake", *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    print(subprocess.check_output([BUILD / program, *section, COMMIT, library], text=True), end="")
