"""unittest_outcomes.py TESTS.py OUT.json: runs the tests, and writes how each went."""

import json
import sys
import unittest
from pathlib import Path


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):
        self.passed.append(test)


path, result = Path(sys.argv[1]), Result()
unittest.defaultTestLoader.discover(str(path.parent), path.name).run(result)
outcomes = [{"name": test.id()} for test in result.passed]
outcomes += [{"name": test.id(), "skipped": reason} for test, reason in result.skipped]
outcomes += [{"name": test.id(), "failure": text} for test, text in result.failures + result.errors]
if not outcomes:
    sys.exit(f"{path} has no tests")
Path(sys.argv[2]).write_text(json.dumps(outcomes))
