from hames.cli.main import main

main()
