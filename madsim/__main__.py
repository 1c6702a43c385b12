from madsim.cli import main

main()
