// The launcher, which runs a program, its dynamic providers or a project's own plugin. Pulumi's SDK has none. It is
// kept as text, since it has to be part of the functions' bundles.

import { CALLBACKS } from './callbacks.ts';
import { DYNAMIC } from './dynamic.ts';
import { FILES } from './files.ts';
import { INVOKES } from './invokes.ts';
import { PLACE } from './place.ts';
import { PRINTING } from './printing.ts';
import { PROGRAM } from './program.ts';
import { REPORTS } from './reports.ts';
import { UNKNOWNS } from './unknowns.ts';
import { WITHHELD } from './withheld.ts';

/** Its arguments are `program FILE SETTINGS`, `dynamic ADDRESS` or `plugin FILE ADDRESS`. */
const START = `
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader

# The guard comes first, because some modules keep the functions of os that they find when they are imported.
from _updraft import files
from _updraft.place import is_own

files.install()
del sys.path[0]

# The project's own files are always compiled afresh. Code from a cache may pickle to other bytes.
write_cache = SourceFileLoader.set_data
SourceFileLoader.set_data = lambda loader, *args, **options: is_own(loader.path) or write_cache(loader, *args, **options)

import pulumi
from google.protobuf.struct_pb2 import Struct
from _updraft import dynamic, invokes, program, unknowns, withheld

# Protobuf orders a map's keys anew in each process, so text made from an output would differ between plan and apply.
Struct.keys = lambda struct: sorted(struct.fields)
Struct.__iter__ = lambda struct: iter(struct.keys())

# Each debug line would cost a round trip, and is never shown.
pulumi.log.debug = lambda *_args, **_options: None
invokes.install()
unknowns.install()
withheld.install()

role = sys.argv.pop(1)
if role == "program":
    program.run(*sys.argv[1:])
elif role == "dynamic":
    dynamic.serve()
else:
    del sys.argv[0]
    dynamic.pickle_without_root()
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
`;

export const START_FILE = 'start.py';
export const FACTS_FILE = '_updraft/place.json';

export const LAUNCHER_FILES: Record<string, string> = {
  [START_FILE]: START,
  '_updraft/__init__.py': '',
  '_updraft/dynamic.py': DYNAMIC,
  '_updraft/files.py': FILES,
  '_updraft/invokes.py': INVOKES,
  '_updraft/callbacks.py': CALLBACKS,
  '_updraft/place.py': PLACE,
  '_updraft/printing.py': PRINTING,
  '_updraft/program.py': PROGRAM,
  '_updraft/reports.py': REPORTS,
  '_updraft/unknowns.py': UNKNOWNS,
  '_updraft/withheld.py': WITHHELD,
};
