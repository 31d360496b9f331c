"""Score the latest days on a cluster. Takes the arguments of `ray-ser nightly`.

ray job submit --working-dir jobs -- python nightly.py 's3://calls/{YYYY}/{MM}/{DD}' s3://scores/emotion
"""

import sys

from ray_ser.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "nightly")
    main()
