"""The fleet's commands, running in the background."""
import signal
import subprocess
from pathlib import Path

from command import HASHRING, json_of, run
from servers import wait_for


class Running:
    """A command whose messages go to NAME.log. It is killed when the `with` block ends."""

    def __init__(self, name, *arguments, **options):
        self.log = Path(f"{name}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen([HASHRING, *map(str, arguments)], stdout=log,
                                            stderr=log, stdin=subprocess.DEVNULL, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_to_say(self, text, times=1):
        wait_for(lambda: self.log.read_text().count(text) >= times
                 or self.process.poll() is not None)
        assert self.log.read_text().count(text) >= times, self.log.read_text()

    def finish(self, status=0):
        assert self.process.wait(60) == status, self.log.read_text()
        return self.log.read_text()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: all(") T " in task.read_text()
                             for task in Path(f"/proc/{self.process.pid}/task").glob("*/stat")))

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


class Follower(Running):
    """It keeps NAME.yaml."""

    def __init__(self, url, name, *arguments, waits=True, **options):
        self.file = Path(f"{name}.yaml")
        super().__init__(name, "follow", url, "-o", self.file, "--name", name, *arguments,
                         **options)
        if waits:
            self.wait_to_say("Following as")

    def wait_to_have(self, ring):
        wait_for(lambda: self.file.exists() and self.file.read_text() == Path(ring).read_text())

    def leave(self, status=0):
        self.process.terminate()
        return self.finish(status)


def publish_three(url):
    """Also writes four.yaml and five.yaml, which are not marked as made from the pool's ring."""
    for count, name in [(3, "three.yaml"), (4, "four.yaml"), (5, "five.yaml")]:
        run("new", *(f"n{i},address=10.0.0.{i}:6379" for i in range(count)), "-o", name)
    run("publish", "three.yaml", url)


def nodes_in(ring):
    return [node["name"] for node in json_of("stats", ring)["nodes"]]


def phase_of(url):
    return json_of("fleet", url)["phase"]
