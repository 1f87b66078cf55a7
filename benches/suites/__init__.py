"""One module per suite. Each provides three names to the runner.

``jobs(settings)`` lists its `Job`s without doing their work, ``report(rows, settings)`` turns
their rows into a `Report`, and ``SECONDS_PER_JOB`` sets the default time budget. One that does
not time calls also has a ``METHOD``, which says what it does.

A row has a ``figure``, which ``floors`` judges, and a ``measure`` that says what kind it is.
"""
