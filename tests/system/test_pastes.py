"""Importers find a configuration where people keep it, and refuse one that is cut."""
import base64
import json
import textwrap

import pytest
import yaml

from command import ROOT, error_of, run

CASES = ["twemproxy-25-nodes", "ketama-weighted", "nginx-weights", "envoy-weighted",
         "envoy-redis-proxy", "cassandra-nts-2dc", "cassandra-server-random",
         "redis-cluster-fragmented", "haproxy-addr-port"]
PROMPTS = ["$ cat it", "root@db-1:~# cat it", "[me@db-1 conf]$ cat it", "/etc/app # cat it",
           "10.0.0.1:6379> cluster nodes", "bash-5.1# cat it", "me@mac conf % cat it",
           "(venv) me@db-1:/srv$ cat it", r"PS C:\Users\me> type it", "==> it <==", "❯ cat it"]
DEPLOYMENT = """apiVersion: apps/v1
kind: Deployment
spec:
  servers: [{port: 80}]
  template: {spec: {containers: [{name: proxy, args: ["--upstream", "a"]}]}}
"""


def indent(text, width):
    return textwrap.indent(text, " " * width)


def config_map(text):
    copy = json.dumps({"kind": "ConfigMap", "data": {"it": text}})
    return (f"apiVersion: v1\ndata:\n  other: |\n    x=y\n  it: |2\n{indent(text, 4)}\n"
            f"kind: ConfigMap\nmetadata:\n  annotations:\n    last-applied: |\n      {copy}\n")


WRAPPERS = {
    **{prompt: lambda text, prompt=prompt: f"{prompt}\n{text}{prompt.split(' cat')[0]}\n"
       for prompt in PROMPTS},
    "other commands": lambda text: f"$ whoami\nroot\n$ cat it\n{text}$ hostname\ndb\n$ ",
    "heading": lambda text: f"Our production set-up\n=====\n\nThis is what we have:\n{text}",
    "question": lambda text: f"Config:\n\n{text}\nWhy does it move so many keys?\nThanks\n",
    "fence": lambda text: (f"## The bug\nIt's odd; see {{this\n```yaml\n{text}```\n"
                           "The log says\n~~~\nerror: can't { parse\n~~~\n"),
    "indented fence": lambda text: f"- Run it:\n  ```console\n  $ cat it\n{indent(text, 2)}  ```\n",
    "warnings": lambda text: ("Warning: Using a password with '-a' may not be safe.\n"
                              'Defaulted container "a" out of: a, b\n'
                              f"{text}Connection to db-1 closed.\n"),
    "ConfigMap": config_map,
    "manifest": lambda text: f"---\n{DEPLOYMENT}---\n# Source: a\n{config_map(text)}---\n",
    "kubectl": lambda text: f"$ kubectl get cm it -o yaml\n{config_map(text)}$ \n",
    "describe": lambda text: (f"Name:         it\nLabels:       <none>\n\nData\n====\nit.conf:\n"
                              f"----\n{text}\nBinaryData\n====\n\nEvents:  <none>\n"),
    "JSON list": lambda text: json.dumps({"apiVersion": "v1", "kind": "List", "items": [
        {"kind": "ConfigMap", "data": {"it": text}}]}, indent=4),
    "Secret": lambda text: ("apiVersion: v1\nkind: Secret\ndata:\n  password: aHVudGVyMg==\n"
                            f"  it: {base64.b64encode(text.encode()).decode()}\n"),
    "Helm values": lambda text: f"image: {{tag: 1}}\nproxy:\n  config: |2\n{indent(text, 4)}",
}


def load(case):
    folder = ROOT / "tests/conformance" / case
    format_name, file, *options = (folder / "import.args").read_text().split()
    return ("import", format_name, "-", *options), (folder / file).read_text()


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("case", CASES)
def test_the_ring_is_the_plain_files(case, wrapper):
    command, text = load(case)
    wrapped = WRAPPERS[wrapper](text)
    expected = run(*command, stdin=text).stdout
    assert run(*command, stdin=wrapped).stdout == expected
    if "ketama" not in command:  # libketama refuses a blank line that ends in CR LF
        assert run(*command, stdin="\ufeff" + wrapped.replace("\n", "\r\n")).stdout == expected


@pytest.mark.parametrize("wrapper", ["$ cat it", "heading", "indented fence", "manifest"])
def test_errors_give_the_files_own_line(wrapper):
    wrapped = WRAPPERS[wrapper]("upstream u {\n  hash $a consistent;\n  server a odd;\n}\n")
    line = next(n for n, text in enumerate(wrapped.split("\n"), 1) if "odd;" in text)
    assert f"line {line}: `odd`" in error_of("import", "nginx", "-", stdin=wrapped)


@pytest.mark.parametrize("mark", ["...", "…", "[...]", "<snip>", "... 12 more rows ..."])
@pytest.mark.parametrize("wrapper", ["$ cat it", "ConfigMap"])
@pytest.mark.parametrize("case", CASES)
def test_lines_that_were_left_out(case, wrapper, mark):
    command, text = load(case)
    lines = text.split("\n")
    ring = yaml.safe_load(run(*command, stdin=text).stdout)
    host = ring["nodes"][1].get("address", ring["nodes"][1]["name"]).rsplit(":", 1)[0]
    at = next(n for n, line in enumerate(lines) if host in line and "listen" not in line
              and not line.lstrip().startswith("#"))
    lines[at] = "    " + mark + "\n" + lines[at]
    message = error_of(*command, stdin=WRAPPERS[wrapper]("\n".join(lines)))
    assert "lines are missing" in message and ", line " in message


def test_lines_left_out_of_another_pool_do_no_harm():
    text = "a:\n  servers:\n  - x:1:1\n  ...\nb:\n  servers:\n  - y:1:1\n...\n"
    assert "y:1" in run("import", "twemproxy", "-", "--pool", "b", stdin=text).stdout
    assert "line 4" in error_of("import", "twemproxy", "-", "--pool", "a", stdin=text)


@pytest.mark.parametrize("case", ["ketama-weighted", "cassandra-nts-2dc",
                                  "redis-cluster-fragmented"])
def test_listings_are_one_and_have_line_feeds(case):
    command, text = load(case)
    assert "second listing" in error_of(*command, stdin=f"$ a\n{text}$ b\n{text}")
    assert "CR alone" in error_of(*command, stdin=text.replace("\n", "\r"))


def test_the_command_after_nodetool_ring_is_on_its_last_line():
    command, text = load("cassandra-server-random")
    paste = f"bash-5.1# nodetool ring\n{text}bash-5.1# nodetool status\nStatus=Up/Down\n"
    assert run(*command, stdin=paste).stdout == run(*command, stdin=text).stdout


@pytest.mark.parametrize("wrapper", ["$ cat it", "question", "fence", "indented fence"])
def test_two_pages_of_envoys_admin_port(wrapper):
    test_the_ring_is_the_plain_files("envoy-server-dns", wrapper)


def test_lines_that_only_look_like_prose():
    assert "two words" in error_of("import", "twemproxy", "-", "--pool", "x",
                                   stdin="$ cat it\ntwo words:\n  servers: [a:1:1]\n")
    ring = run("import", "ketama", "-", stdin="Ours:\nCache 600 # big!\nB 10\n10.0.0.1 50 MB.\n")
    assert len(yaml.safe_load(ring.stdout)["nodes"]) == 3


@pytest.mark.parametrize("stuck", ["root@db:~# ", "[me@db conf]$ ls", "```", "</pre>"])
@pytest.mark.parametrize("format_name, text", [("ketama", "a:1 10\nb:1 30"),
                                               ("twemproxy", "p:\n  servers:\n  - h:1:1 b")])
def test_text_that_is_stuck_to_the_last_line(format_name, text, stuck):
    assert "stuck" in error_of("import", format_name, "-", stdin=f"$ cat it\n{text}{stuck}\n")


@pytest.mark.parametrize("rest", ["hash: murmur", "and also:\n  - b:1:1", "(and 20 more servers)"])
def test_what_has_fallen_out_of_a_pool(rest):
    text = f"p:\n  servers:\n  - a:1:1\n{rest}\n"
    assert "line 4" in error_of("import", "twemproxy", "-", stdin=text)


@pytest.mark.parametrize("format_name, text", [
    ("twemproxy", "p:\n  redis_auth: ******\n  servers: [a:1:1]\n"),
    ("nginx", "http {\nupstream u { hash $a consistent; server a; }\n"
              "server {\n  listen 80;\n  ...\n"),
    ("envoy", 'HTTP/1.1 200 OK\nserver: envoy\n\n{\n "name": "b", "lb_policy": "RANDOM"\n}\n{\n'
              ' "name": "c", "lb_policy": "RING_HASH", "load_assignment": {"endpoints": [\n'
              '  {"lb_endpoints": [{"endpoint": {"address": {"socket_address":\n'
              '   {"address": "192.0.2.1", "port_value": 80}}}}]}]}\n}\n')])
def test_damage_that_leaves_the_placement_whole(format_name, text):
    assert len(yaml.safe_load(run("import", format_name, "-", stdin=text).stdout)["nodes"]) == 1


def test_nodetool_status_before_the_ring():
    command, text = load("cassandra-nts-2dc")
    status = ("$ nodetool status\nDatacenter: a\n=====\nStatus=Up/Down\n|/ State=Normal/Leaving\n"
              "UN  192.0.2.1  1 KiB  16  ?  1234  r1\n")
    assert run(*command, stdin=f"{status}$ nodetool ring\n{text}").stdout == run(
        *command, stdin=text).stdout
    assert "nodetool status" in error_of(*command, stdin=status)


def test_a_manifest_without_the_configuration():
    assert "holds no nginx" in error_of("import", "nginx", "-", stdin=DEPLOYMENT)
    assert "no pool" in error_of("import", "twemproxy", "-", stdin=DEPLOYMENT)
