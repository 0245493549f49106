"""How the random forest of tensors grows with the rows, in time and in memory.

python benches/peers/rfot.py [ROWS...]
"""

import json
import os
import subprocess
import sys

from timing import stopwatch_program

if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or ("10000", "100000", "300000", "1000000")):
        with subprocess.Popen(
            [stopwatch_program(), "rfot", str(rows)], stdout=subprocess.PIPE
        ) as job:
            assert job.stdout
            times = json.load(job.stdout)
            peak = os.wait4(job.pid, 0)[2].ru_maxrss / 1024
        print(
            f"{rows:9} rows  fit {times['seconds']:6.2f} s  merge {times['merge_seconds']:6.3f} s  "
            f"predict {times['predict_seconds']:6.2f} s  peak {peak:5.0f} MiB"
        )
