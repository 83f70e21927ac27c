"""Runs the benchmark, or some of its sections, and prints Markdown tables."""
import argparse
import contextlib
import io
import re
import subprocess
import sys
from functools import partial

import chart
import cluster
import commands
import earlier
import fleet
import fleet_migrate
import migrate
import python_module
import rebalancer
import rivals
import token_chooser
from measuring import BUILD, ROOT, Operation


def in_c(section: str) -> None:
    print(subprocess.check_output([BUILD / "hashring-bench", section], text=True), end="")


SECTIONS: dict[str, Operation] = {
    "rivals": rivals.compare,
    **{name: partial(in_c, name)
       for name in ["ring", "lookups", "peers", "balanced", "threads", "bounded"]},
    "lanes": partial(earlier.compare, "hashring-bench-lanes"),
    "leases": partial(earlier.compare, "hashring-bench", "leases"),
    "routing": fleet.time_routing,
    "followers": fleet.time_spread,
    "rebalancer": rebalancer.compare_with_swift,
    "tokens": token_chooser.compare_with_cassandra,
    "command": commands.check_targets,
    "python": python_module.compare_with_uhashring,
    "migrate": migrate.compare_with_redis,
    "cluster": cluster.compare_with_redis_cli,
    "fleet-migrate": fleet_migrate.check_targets,
    "scaling": commands.check_scaling,
    "survey-c": commands.survey_library,
    "survey-command": commands.survey,
    "survey-python": python_module.survey,
}


def write_to_manual(name: str, table: str) -> None:
    """Replaces the table under the section's marker, if the page has one."""
    page = ROOT / "docs/performance.md"
    page.write_text(re.sub(rf"(<!-- {name} -->\n\n)(\n?\|.*\n)*",
                           lambda found: found[1] + table, page.read_text()))
    if name == "rivals":
        (ROOT / "docs/lookup.svg").write_text(chart.draw(table))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--write", action="store_true", help="also update docs/performance.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    for name in arguments.sections or SECTIONS:
        if name == "rivals" and (advice := rivals.what_to_install()):
            if arguments.sections:
                sys.exit(advice)
            print(advice, "The other sections follow.\n", file=sys.stderr)
            continue
        print(f"## {name}\n", flush=True)
        with contextlib.redirect_stdout(io.StringIO()) as table:
            SECTIONS[name]()
        print(table.getvalue(), flush=True)
        if arguments.write:
            write_to_manual(name, table.getvalue())


if __name__ == "__main__":
    main()
