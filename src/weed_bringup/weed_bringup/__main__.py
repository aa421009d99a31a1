from weed_bringup.cli import main

main()
