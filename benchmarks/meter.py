"""`meter.py REPORT PROGRAM...` runs a program and writes its seconds and peak gigabytes."""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(sys.argv[1], "w") as report:  # noqa: PTH123
    report.write(f"{seconds} {peak / 1e9}")
sys.exit(os.waitstatus_to_exitcode(status))
