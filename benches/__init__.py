"""Benchmarks for ctopk. Run ``python -m benches --help`` from the repository root.

``cli`` starts one ``worker`` process per thread setting. The worker runs the jobs of one module
in ``suites``. A job builds its input (``cases``), checks every answer (``oracle``), times the
calls (``timing``) and returns a row; ``report`` and ``chart`` present the rows, and ``floors``
judges them. A contestant that cannot share the worker's process runs in a ``guest``.
"""
