"""Running the hashring command."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HASHRING_BUILD", ROOT / "build")).resolve()
HASHRING = str(BUILD / "hashring")


def run(*arguments, stdin=b"", status=0, **options):
    """Checks the exit status. Output is text in which other bytes survive as surrogates."""
    if isinstance(stdin, str):
        stdin = stdin.encode(errors="surrogateescape")
    result = subprocess.run([HASHRING, *map(str, arguments)], input=stdin, capture_output=True,
                            timeout=120, **options)
    result.stdout = result.stdout.decode(errors="surrogateescape")
    result.stderr = result.stderr.decode(errors="surrogateescape")
    assert result.returncode == status, result.stderr
    return result


def error_of(*arguments, status=1, **options):
    result = run(*arguments, status=status, **options)
    assert result.stdout == ""
    return result.stderr


def json_of(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def write(name, text):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def owners(ring, keys):
    """The list of nodes of each key, which may be str or bytes."""
    lines = "".join(f"0x{(key.encode() if isinstance(key, str) else key).hex()}\n" for key in keys)
    answers = run("lookup", "--hex", ring, stdin=lines).stdout
    return [line.split("\t")[1:] for line in answers.split("\n")[:-1]]


def primaries(ring, keys):
    return [nodes[0] for nodes in owners(ring, keys)]
