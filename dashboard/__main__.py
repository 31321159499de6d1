from dashboard.cli.main import main

main()
