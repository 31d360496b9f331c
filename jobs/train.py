"""Train a model on a cluster. Takes the arguments of `ray-ser train`.

ray job submit --working-dir jobs -- python train.py s3://calls/labels.csv --out s3://scores/models/v2
"""

import sys

from ray_ser.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
