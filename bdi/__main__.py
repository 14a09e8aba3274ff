from bdi.cli import main

main()
