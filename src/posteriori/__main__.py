from posteriori.cli import main

main()
