"""Builds an extension that calls ctopk's C library, as docs/vendoring.md describes."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import ctopk

extension = Extension("best", ["best.pyx", "ctopk_library.c"], include_dirs=[ctopk.get_include()])
setup(ext_modules=cythonize([extension], include_path=[str(Path(ctopk.__file__).parent.parent)]))
