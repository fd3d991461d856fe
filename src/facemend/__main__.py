from facemend.cli import main

main()
