"""Runs the tests in the named modules of this folder, and prints TAP."""

import sys
import unittest

from tap import TAPTestRunner

runner = TAPTestRunner()
runner.set_stream(True)
runner.set_format("- {short_description}")
runner.set_header(False)
sys.exit(
    not runner.run(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])).wasSuccessful())
