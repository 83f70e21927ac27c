"""The Python package, as CMake built it."""
import importlib
import sys

from command import BUILD

PACKAGES = BUILD / "python"
sys.path.insert(0, str(PACKAGES))
hashring = importlib.import_module("hashring")
Ring = hashring.ConsistentHashRing

KEYS = [f"user:{number}" for number in range(1000)]
