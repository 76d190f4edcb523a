"""A plugin for pytest that notes each test in a file as it goes, so that a crash loses no verdict.

Each line has a test's name, a tab, and `started` or the verdict. A test that is noted there is not
run again, so the next process goes on where a crash ended this one.
"""

import signal
from pathlib import Path

import pytest

NOTES = Path("verdicts.txt").absolute()
# Only a hang takes this many seconds. SIGALRM then ends the process.
PATIENCE = 600

outcomes: list[str] = []


def note(name: str, state: str) -> None:
    with NOTES.open("a") as notes:
        notes.write(f"{name}\t{state}\n")
    signal.alarm(PATIENCE)


def pytest_sessionstart() -> None:
    signal.alarm(PATIENCE)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    noted = {line.split("\t")[0] for line in NOTES.read_text().splitlines()}
    items[:] = [item for item in items if item.nodeid not in noted]


def pytest_runtest_logstart(nodeid: str) -> None:
    outcomes.clear()
    note(nodeid, "started")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if hasattr(report, "wasxfail"):
        outcomes.append("xpass" if report.passed else "xfail")
    elif not report.passed:
        outcomes.append(f"{report.outcome} in {report.when}")


def pytest_runtest_logfinish(nodeid: str) -> None:
    note(nodeid, ", ".join(outcomes) or "pass")
