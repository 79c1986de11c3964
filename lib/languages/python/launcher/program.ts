// The launcher's module that runs a program inside the SDK's stack, and says how it has ended.

/** The launcher exits with this once the program has run to its end. Any `exit(0)` of the program's is an early one. */
export const FINISHED_STATUS = 86;

/** The SDK blocks a thread for each open request, and Lambda allows a function 1,024 threads. */
const MAX_THREADS = 512;

export const PROGRAM = `
import ast
import asyncio
import inspect
import json
import os
import runpy
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pulumi
from pulumi import runtime

from . import callbacks, dynamic, printing, reports


def connect(given):
    """Each release of the SDK takes the settings that it knows."""
    known = inspect.signature(runtime.Settings).parameters
    runtime.configure(runtime.Settings(**{name: given[name] for name in given if name in known}))
    runtime.set_all_config(runtime.get_config_env(), runtime.get_config_secret_keys_env())


def is_last_word(exit, file):
    """Whether the entry file's last statement has raised this exit, as in the usual sys.exit(main())."""
    frame, line = list(traceback.walk_tb(exit.__traceback__))[-1]
    if frame.f_code.co_name == "__call__" and frame.f_globals.get("__name__") == "_sitebuiltins":
        frame, line = list(traceback.walk_tb(exit.__traceback__))[-2]
    if exit.code or frame.f_code.co_filename != file or frame.f_code.co_name != "<module>":
        return False
    with open(file, "rb") as source:
        last = ast.parse(source.read()).body[-1]
    while isinstance(last, ast.If) and not last.orelse:
        last = last.body[-1]
    return isinstance(last, (ast.Expr, ast.Raise)) and line >= last.lineno


def run_entry(file, has_run):
    sys.argv = [file]
    sys.path.insert(0, os.path.dirname(file))
    try:
        runpy.run_path(file, run_name="__main__")
    except SystemExit as exit:
        if not is_last_word(exit, file):
            raise
    has_run.append(file)


def run(file, settings):
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(${MAX_THREADS}))
    # The SDK raises the first failure itself. asyncio would repeat it for every output that rests on it.
    loop.set_exception_handler(lambda _loop, _context: None)
    connect(json.loads(settings))
    printing.install()
    reports.install()
    has_run = []
    callbacks.install(has_run)
    dynamic.pickle_without_root()
    try:
        loop.run_until_complete(runtime.run_in_stack(lambda: run_entry(file, has_run)))
    except BaseException:
        pulumi.log.error(traceback.format_exc().encode(errors="backslashreplace").decode())
        # A usual exit would wait for the requests that are still open.
        os._exit(1)
    reports.finish()
    sys.exit(${FINISHED_STATUS})
`;
