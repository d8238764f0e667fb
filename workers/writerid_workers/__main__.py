from writerid_workers.cli import main

main()
