from ray_ser.cli import main

main()
