#!/usr/bin/python3
"""A start command for `hashring follow`: runs twemproxy on the ring in $HASHRING_RING.

    start_twemproxy.py nutcracker.yml POOL [nutcracker's options]

It writes nutcracker.yml.live, which is nutcracker.yml with the ring's servers in that pool.
"""
import os
import subprocess
import sys

import yaml

template, pool, *options = sys.argv[1:]
ring, live = os.environ["HASHRING_RING"], template + ".live"
with open(template) as file:
    pools = yaml.safe_load(file)
with open(ring) as file:
    pools[pool]["servers"] = [
        f"{node.get('address', node['name'])}:{node.get('weight', 1)} {node['name']}"
        for node in yaml.safe_load(file)["nodes"]]
os.umask(0o077)  # it may hold redis_auth
with open(live, "w") as file:
    yaml.safe_dump(pools, file)

# The hash and the distribution come from the template, so see that they are the ring's.
imported = subprocess.check_output(["hashring", "import", "twemproxy", live, "--pool", pool])
if subprocess.check_output(["hashring", "plan", ring, "-", "--ranges"], input=imported):
    sys.exit(f"{template} would not place keys as {ring} does")
os.execvp("nutcracker", ["nutcracker", "--daemonize", "--conf-file", live, *options])
