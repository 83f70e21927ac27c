"""A pool of memcached servers, for the tests of `hashring migrate`."""
import base64
from urllib.parse import unquote_to_bytes

from resharding import Pool
from servers import connect


def spell(key):
    return key if len(key) > 186 else base64.b64encode(key)


def flag(key):
    return b"" if len(key) > 186 else b" b"


class MemcachedPool(Pool):
    login = b""

    def exchange(self, index, request, last=b"MN\r\n"):
        with connect(self.addresses[index]) as connection, connection.makefile("rb") as replies:
            if self.login:
                connection.sendall(b"set auth 0 0 %d\r\n%b\r\n" % (len(self.login), self.login))
                replies.readline()
            connection.sendall(request + (b"mn\r\n" if last == b"MN\r\n" else b""))
            lines = []
            while (line := replies.readline()) != last:
                assert line
                if line.startswith((b"BUSY", b"ERROR locked")):
                    return self.exchange(index, request, last)
                value = replies.read(int(line.split()[1]) + 2)[:-2] if line[:3] == b"VA " else None
                lines.append((line.split(), value))
            return lines

    def put(self, index, data, options=b""):
        request = b"".join(b"ms %b %d%b %b\r\n%b\r\n" % (spell(key), len(value), flag(key), options,
                                                         value) for key, value in data.items())
        assert all(words[0] == b"HD" for words, _ in self.exchange(index, request))

    def get(self, index, keys):
        """(value, flags, TTL) of each key, or None where it is missing."""
        request = b"".join(b"mg %b%b v f t\r\n" % (spell(key), flag(key)) for key in keys)
        return [(value, int(words[2][1:]), int(words[3][1:])) if words[0] == b"VA" else None
                for words, value in self.exchange(index, request)]

    def delete(self, index, key):
        self.exchange(index, b"md %b%b\r\n" % (spell(key), flag(key)))
        del self.data[key]

    def contents(self, index):
        listing = self.exchange(index, b"lru_crawler metadump hash\r\n", b"END\r\n")
        keys = [unquote_to_bytes(words[0][4:]) for words, _ in listing if words != [b"OK"]]
        # A run in the background may delete a key after it was listed.
        return {key: item[0] for key, item in zip(keys, self.get(index, keys)) if item}

    def has_copies(self):
        stats = self.exchange(3, b"stats\r\n", b"END\r\n")
        return any(words[1] == b"curr_items" and int(words[2]) > 1 for words, _ in stats)
