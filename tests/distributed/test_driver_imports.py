import subprocess
import sys


def test_the_driver_loads_no_torch():
    check = "import sys, ray_ser.batch.job, ray_ser.distributed.pool; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
