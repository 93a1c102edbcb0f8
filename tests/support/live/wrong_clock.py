"""Runs `fulmen` with its wall clock wrong by CLOCK_ERROR_S.

The hub's children import this file as their main module, so their clocks are wrong too.
"""

import os
import runpy
import time

true_time, error_s = time.time, float(os.environ["CLOCK_ERROR_S"])
time.time = lambda: true_time() + error_s

if __name__ == "__main__":
    runpy.run_module("fulmen", run_name="__main__")
