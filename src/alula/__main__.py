from alula.cli.main import main

main()
