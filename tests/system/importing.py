"""What the importers' tests share."""
import yaml

from command import error_of, run


def imported(format_name, text, *options):
    result = run("import", format_name, "-", *options, stdin=text)
    return {**yaml.safe_load(result.stdout), "stderr": result.stderr}


def names(ring):
    return [node["name"] for node in ring["nodes"]]


def assert_refused(format_name, text, line, cause, *options):
    message = error_of("import", format_name, "-", *options, stdin=text)
    assert f"stdin, line {line}: " in message and cause in message
