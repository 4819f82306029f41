"""Print a suite's tables. A suite is a module in suites/, and `PARTS` names its tables."""

import argparse
import pkgutil
from importlib import import_module

from benchmarks import suites
from ptree.cli.output import show, show_table
from ptree.runtime.machine import machine

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suite", choices=names)
parser.add_argument("parts", nargs="*", help="only these tables")
arguments = parser.parse_args()

parts = import_module(f"benchmarks.suites.{arguments.suite}").PARTS
if unknown := set(arguments.parts) - set(parts):
    parser.error(f"no part {unknown.pop()}: choose from {', '.join(parts)}")
show(", ".join(f"{key} {value}" for key, value in machine().items()))
for name in arguments.parts or parts:
    show_table(list(parts[name]()), title=f"\n{name}")
