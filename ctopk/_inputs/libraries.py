"""Tells which library an object is of, without importing any."""

from __future__ import annotations

import sys


def is_of(a: object, package: str, *classes: str) -> bool:
    if (module := sys.modules.get(package)) is not None:
        for name in classes:
            if isinstance(a, getattr(module, name, ())):
                return True
    return False


def is_xarray(a: object) -> bool:
    return is_of(a, "xarray", "DataArray", "Variable")


def is_pandas_column(a: object) -> bool:
    return is_of(a, "pandas", "Series", "Index") or is_of(
        a, "pandas.api.extensions", "ExtensionArray"
    )


def has_method(cls: type, *methods: str) -> bool:
    """Whether instances have one of these. `hasattr` would also ask the metaclass, as Enum's."""
    return any(name in vars(base) for base in cls.__mro__ for name in methods)
