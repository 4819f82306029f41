"""The `ptree` command: parse, call, print."""
