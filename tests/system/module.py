"""The Python package, as CMake built it, or as it is installed in HASHRING_PACKAGES."""
import importlib
import os
import sys
from pathlib import Path

from command import BUILD

PACKAGES = Path(os.environ.get("HASHRING_PACKAGES", BUILD / "python"))
sys.path.insert(0, str(PACKAGES))
hashring = importlib.import_module("hashring")
Ring = hashring.ConsistentHashRing

KEYS = [f"user:{number}" for number in range(1000)]
