"""Score an archive on a cluster. Takes the arguments of `ray-ser score`.

ray job submit --working-dir jobs -- python score.py s3://calls s3://scores/emotion --customer-channel left
"""

import sys

from ray_ser.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "score")
    main()
