"""Shows which way a call went, by the functions that it ran."""

import contextlib
import sys
from pathlib import Path

import ctopk


@contextlib.contextmanager
def python_calls(package=ctopk):
    """Gives a list that gets the name of each Python function of a package as it is called."""
    names, folder = [], str(Path(package.__file__).parent)

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(folder):
            names.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        yield names
    finally:
        sys.setprofile(None)
