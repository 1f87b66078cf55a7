"""Fails if pytest's JUnit report has a test that was skipped for want of a tool or a package.

A test that cannot apply to this machine says so: its reason starts with "not applicable".
Usage: check_skips.py REPORT [PACKAGE...], with the packages that are known to be absent.
"""

import sys
from xml.etree import ElementTree


def main(report: str, *absent: str) -> None:
    excuses = ["Skipped: not applicable", *(f"could not import '{name}'" for name in absent)]
    unexpected = [
        f"  {case.get('name')}: {skip.text}"
        for case in ElementTree.parse(report).iter("testcase")
        for skip in case.iter("skipped")
        # The reason for skipping a whole module is in the text only.
        if not skip.get("message", "").startswith("not applicable")
        and not any(excuse in (skip.text or "") for excuse in excuses)
    ]
    if unexpected:
        sys.exit("\n".join(["These tests must run in CI, but were skipped:", *unexpected]))


if __name__ == "__main__":
    main(*sys.argv[1:])
