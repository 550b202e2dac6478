from moocsearch.cli import main

main()
