"""The hashes that docs/specification.md names, each from a library."""
import ctypes
import hashlib
import re
import subprocess
import zlib

import xxhash

MURMUR = ctypes.CDLL("libmurmurhash.so.2")

# Debian's only CityHash 1.1 is inside Abseil, whose symbols change with every release.
ABSEIL = subprocess.check_output(["gcc", "-print-file-name=libabsl_city.so"], text=True).strip()
SYMBOLS = subprocess.check_output(["nm", "-D", ABSEIL], text=True)
CITY64 = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t)(
    (re.search(r"\w+CityHash64EPKcm", SYMBOLS)[0], ctypes.CDLL(ABSEIL)))


def md5(data, part):
    return int.from_bytes(hashlib.md5(data).digest()[part], "big")


def murmur3_32(data):
    value = ctypes.c_uint32()
    MURMUR.lmmh_x86_32(data, len(data), 0, ctypes.byref(value))
    return value.value


def murmur3_128(data):
    halves = (ctypes.c_uint64 * 2)()
    MURMUR.lmmh_x64_128(data, len(data), 0, halves)
    h1, h2 = halves
    return h2 * 2**64 + h1


# Each name has its number of bits and its function.
HASHES = {
    "md5": (128, lambda data: md5(data, slice(16))),
    "md5_64": (64, lambda data: md5(data, slice(8))),
    "md5_32": (32, lambda data: md5(data, slice(12, 16))),
    "crc32": (32, zlib.crc32),
    "murmur3_32": (32, murmur3_32),
    "murmur3_128": (128, murmur3_128),
    "city64": (64, lambda data: CITY64(data, len(data))),
    "xxh64": (64, xxhash.xxh64_intdigest),
    "xxh3": (64, xxhash.xxh3_64_intdigest),
}
