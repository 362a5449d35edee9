"""The client's tests pass under Wine."""

import unittest

from programs import needs_newer_lavapipe
from wine import WINDOWS, WineTest


class LibraryTest(WineTest):
    @needs_newer_lavapipe
    def test_the_suite_passes(self):
        report = self.wine(WINDOWS / "bin/client-tests.exe")
        self.assertRegex(report, r"\[  PASSED  \] \d\d+ tests")
        self.assertNotIn("SKIPPED", report)


if __name__ == "__main__":
    unittest.main()
