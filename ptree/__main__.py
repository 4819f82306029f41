from ptree.cli.app import main

main()
