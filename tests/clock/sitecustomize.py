"""Shifts `time.time`, so that a test and the programs that it starts agree on an invented present.

Python imports this file as it starts, because the tests put its folder on PYTHONPATH.
"""

import os
import time

SHIFT = "CTXWATCH_TEST_CLOCK_SHIFT_NS"
real_time_ns = time.time_ns

time.time_ns = lambda: real_time_ns() + int(os.environ.get(SHIFT, 0))
time.time = lambda: time.time_ns() / 1e9
