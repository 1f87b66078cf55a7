"""Builds ctopk._core and ships the C sources. All other settings are in pyproject.toml."""

import re
import shutil
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

LIBRARY = Path("src/simd")

# The level is given here because setting CFLAGS drops Python's own. Hidden visibility keeps
# ctopk's functions from meeting another copy of them in the same process. Without contraction, an
# interpolated quantile has the same bits on a CPU that can fuse a product with a sum.
GNU_FLAGS = ["-O2", "-g0", "-fvisibility=hidden", "-ffp-contract=off", "-pthread"]
MSVC_FLAGS = ["/O2", "/std:c11"]


def read_version() -> str:
    header = (LIBRARY / "ctopk.h").read_text(encoding="utf-8")
    match = re.search(r'^#define CTOPK_VERSION "(.+)"$', header, re.MULTILINE)
    if match is None:
        raise RuntimeError("ctopk.h does not define CTOPK_VERSION")
    return match[1]


class BuildExtension(build_ext):
    """Runs Cython only when compiling, so that no generated C gets into the sdist."""

    def build_extension(self, ext: Extension) -> None:
        (translated,) = cythonize(
            [ext],
            build_dir=self.build_temp,
            include_path=["."],
            force=self.force,
            compiler_directives={"language_level": 3, "freethreading_compatible": True},
        )
        ext.sources = translated.sources
        if self.compiler.compiler_type == "msvc":
            ext.extra_compile_args = MSVC_FLAGS
        else:
            ext.extra_compile_args = GNU_FLAGS
            ext.extra_link_args = ["-pthread"]
        super().build_extension(ext)


class BuildPackage(build_py):
    """Puts the C library and its licence in ctopk/include, for get_include() and vendoring."""

    def run(self) -> None:
        super().run()
        include = Path(self.build_lib, "ctopk", "include")
        shutil.rmtree(include, ignore_errors=True)
        shutil.copytree(LIBRARY, include)
        shutil.copy("LICENSE", include)


core = Extension(
    "ctopk._core",
    sources=["src/ctopk.pyx", "src/native/library.c", "src/native/thread_pool.c"],
    depends=sorted(
        path.as_posix()
        for path in [
            *Path("src").rglob("*.[ch]"),
            *Path("src").rglob("*.pxi"),
            Path("ctopk/capi.pxd"),
        ]
    ),
    include_dirs=["src/native", LIBRARY.as_posix(), numpy.get_include()],
    define_macros=[
        ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
        ("NPY_TARGET_VERSION", "NPY_1_25_API_VERSION"),  # NumPy 1.26 has the C API of 1.25
    ],
)

setup(
    version=read_version(),
    ext_modules=[core],
    cmdclass={"build_ext": BuildExtension, "build_py": BuildPackage},
)
