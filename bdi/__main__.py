from bdi.commands.cli import main

main()
