"""Builds the extension through CMake, which alone knows the library's sources and flags."""
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def version() -> str:
    header = (ROOT / "include/hashring.h").read_text(encoding="utf-8")
    return str(re.findall(r'#define HASHRING_VERSION "(.+)"', header)[0])


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        if not shutil.which("cmake"):
            sys.exit("libhashring needs CMake to build; on Debian, install cmake")
        folder, is_fleet = Path(self.build_temp), extension.name == "hashring._fleet"
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        self.spawn(["cmake", "-S", str(ROOT), "-B", str(folder), "-DHASHRING_COMMAND=OFF",
                    "-DHASHRING_INSTALL=OFF", "-DHASHRING_PYTHON_MODULE=ON",
                    f"-DHASHRING_FLEET={is_fleet}", f"-DHASHRING_PYTHON={sys.executable}"])
        self.spawn(["cmake", "--build", str(folder), "-j", jobs,
                    "--target", "hashring_python_fleet" if is_fleet else "hashring_python"])
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "python/hashring" / target.name, target)


# By default setuptools works in the checkout, and in the same `build` folder as CMake.
with tempfile.TemporaryDirectory(prefix="libhashring-") as scratch:
    options = {"build": {"build_base": scratch}}
    if HAS_STABLE_ABI:
        options["bdist_wheel"] = {"py_limited_api": "cp311"}
    if "sdist" not in sys.argv:  # an sdist takes its metadata from inside the tree
        options["egg_info"] = {"egg_base": scratch}
    setup(version=version(), options=options, cmdclass={"build_ext": BuildWithCMake},
          ext_modules=[Extension("hashring._hashring", sources=[], py_limited_api=HAS_STABLE_ABI),
                       # Left out, with a warning, where libcurl's or jansson's headers are missing.
                       Extension("hashring._fleet", sources=[], py_limited_api=HAS_STABLE_ABI,
                                 optional=True)])
