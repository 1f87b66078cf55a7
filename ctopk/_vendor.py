"""Joins the C library into two files, for copying into another project."""

import os
import re
import tempfile
from pathlib import Path

from ctopk._sources import get_include, read_licence

_HEADER = "ctopk.h"
_DIRECTIVE = re.compile(
    r'^[ \t]*#[ \t]*(?:include[ \t]*"(?P<path>[^"]+)".*|undef[ \t]+(?P<macro>\w+))$', re.MULTILINE
)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1$", re.MULTILINE)


def _inline(path: Path, root: Path, guards: set[str]) -> str:
    """Return a file's text with each quoted include replaced by the text that it names.

    `guards` follows the include guards that are defined. A file is inlined again only after its
    guard is lifted, as those of the kernels are for each instruction set.
    """

    def replace(directive: re.Match[str]) -> str:
        if directive["macro"]:
            guards.discard(directive["macro"])
            return directive[0]
        included = Path(os.path.normpath(path.parent / directive["path"]))
        name = included.relative_to(root).as_posix()
        if name == _HEADER:
            return f'#include "{_HEADER}"'
        text = _inline(included, root, guards)
        return text and f"/* ==== {name} ==== */\n{text}/* ==== end of {name} ==== */"

    text = path.read_text(encoding="utf-8").rstrip("\n") + "\n"
    if guard := _GUARD.search(text):
        if guard[1] in guards:
            return ""
        guards.add(guard[1])
    return _DIRECTIVE.sub(replace, text)


def amalgamate() -> dict[str, str]:
    """Return the text of ctopk.h and ctopk.c by name, each with the licence at its top."""
    root = Path(get_include())
    notice = f"Written by `python -m ctopk vendor`. To update, run that again.\n\n{read_licence()}"
    comment = "".join(f" * {line}".rstrip() + "\n" for line in notice.splitlines())
    return {
        name: f"/*\n{comment} */\n{_inline(root / name, root, set())}"
        for name in (_HEADER, "ctopk.c")
    }


def _holds(path: Path, text: str) -> bool:
    # Read as text, so that a checkout with Windows line endings counts as unchanged.
    return path.exists() and path.read_text(encoding="utf-8", errors="replace") == text


def vendor(directory: Path, *, force: bool) -> dict[Path, bool]:
    """Put both files in `directory`, and return for each whether it had to be written.

    Raises FileExistsError, having written nothing, if one exists with other contents and `force`
    is false.
    """
    texts = {directory / name: text for name, text in amalgamate().items()}
    stale = [path for path, text in texts.items() if not _holds(path, text)]
    conflicts = [str(path) for path in stale if path.exists()]
    if conflicts and not force:
        raise FileExistsError(
            f"other contents found in {' and '.join(conflicts)}; pass --force to overwrite"
        )
    if stale:
        directory.mkdir(parents=True, exist_ok=True)
        # Both are complete before either is moved into place, so a full disk spoils nothing.
        with tempfile.TemporaryDirectory(dir=directory) as staging:
            for path in stale:
                Path(staging, path.name).write_text(texts[path], encoding="utf-8", newline="\n")
            for path in stale:
                Path(staging, path.name).replace(path)
    return {path: path in stale for path in texts}
