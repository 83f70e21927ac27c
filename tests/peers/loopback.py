"""Checks where a server listens, since both open ports that their configuration does not name."""
import subprocess


def assert_on_loopback(server):
    sockets = subprocess.check_output(["ss", "--listening", "--tcp", "--udp", "--numeric",
                                       "--processes", "--no-header"], text=True)
    addresses = [line.split()[4] for line in sockets.splitlines()
                 if f"pid={server.process.pid}," in line]
    assert server.address in addresses
    assert all(address.startswith("127.") for address in addresses), addresses
