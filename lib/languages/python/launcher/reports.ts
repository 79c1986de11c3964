// The launcher's module that tells the session what the SDK does not: where a resource is declared, the calls of
// `unsecret` and `is_dry_run`, and whether a preview has run every callback of `apply`.
import { DISCLOSE_TOKEN, DRY_RUN_TOKEN, WHOLE_VARIABLE } from '../../sdk.ts';

export const REPORTS = `
import functools
import os
import pathlib
import sys

import pulumi
from pulumi import Output
from pulumi.runtime import rpc, settings
from pulumi.runtime.proto import resource_pb2

from .place import caller, frames, is_own, is_sdk

WHOLE = os.environ.get("${WHOLE_VARIABLE}")
# Holds a token for each callback that has not run on a known value.
skipped = set()


def ask(monitor, token, args):
    """Goes around the SDK, whose invokes need the event loop and meet the user's transforms."""
    request = resource_pb2.ResourceInvokeRequest(tok=token)
    request.args.update(args)
    return getattr(monitor.Invoke(request), "return")


def report_positions():
    """The SDK counts frames to find the declaring line, which is right only for a generated class."""
    module = sys.modules["pulumi.runtime.resource"]

    def position(*_args, **_options):
        resource = sys._getframe(1).f_locals.get("res")
        for frame in frames():
            code = frame.f_code
            if is_own(code.co_filename) and not (code.co_argcount and frame.f_locals.get(code.co_varnames[0]) is resource):
                return module.source_pb2.SourcePosition(uri=pathlib.Path(code.co_filename).absolute().as_uri(), line=frame.f_lineno)

    module._get_source_position = position
    module._get_stack_trace = lambda: module.source_pb2.StackTrace()


def name_exceptions():
    """Of what a transform raises the SDK gives only the text, which for a KeyError is just the key."""
    servicer = getattr(sys.modules.get("pulumi.runtime._callbacks"), "_CallbackServicer", None)
    describe = getattr(servicer, "pretty_error", None)
    if describe:
        servicer.pretty_error = lambda self, error: f"{type(error).__name__}: {describe(self, error)}"


def texts_in(value, seen):
    if isinstance(value, str):
        return [value]
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return [str(value).removesuffix(".0")]
    if not isinstance(value, (dict, list, tuple)) or id(value) in seen:
        return []
    seen.add(id(value))
    items = dict.values(value) if isinstance(value, dict) else value
    return [text for item in items for text in texts_in(item, seen)]


def report_unsecret(monitor):
    unsecret = Output.unsecret

    # The value is held back until the session has heard of it, so no request that uses it can come first.
    async def disclose(output):
        value = await output.future(with_unknowns=True)
        texts = texts_in(value, set())
        if texts:
            ask(monitor, "${DISCLOSE_TOKEN}", {"texts": texts})
        return value

    @functools.wraps(unsecret)
    def reported(val):
        output = unsecret(val)
        return Output(output.resources(), disclose(output), output.is_known(), output.is_secret())

    Output.unsecret = staticmethod(reported)


def report_dry_run(monitor):
    is_dry_run = settings.is_dry_run
    report_once = functools.cache(lambda: ask(monitor, "${DRY_RUN_TOKEN}", {}))

    @functools.wraps(is_dry_run)
    def reported():
        if not is_sdk(caller()):
            report_once()
        return is_dry_run()

    settings.is_dry_run = pulumi.runtime.is_dry_run = reported


def watch_callbacks():
    """The SDK's own callbacks only work on values, so skipping them hides no resource."""
    apply = Output.apply

    @functools.wraps(apply)
    def watched(self, func, *args, **options):
        if is_sdk(caller()):
            return apply(self, func, *args, **options)
        token = object()
        skipped.add(token)

        def noted(value):
            if not rpc.contains_unknowns(value):
                skipped.discard(token)
            return func(value)

        return apply(self, noted, *args, **options)

    Output.apply = watched

    # Code that awaits an output itself may act on its being unknown.
    def watch_method(method):
        @functools.wraps(method)
        def peeked(*args, **options):
            if not is_sdk(caller()):
                skipped.add(method)
            return method(*args, **options)

        return peeked

    Output.future, Output.is_known = watch_method(Output.future), watch_method(Output.is_known)


def install():
    monitor = settings.get_monitor()
    report_positions()
    name_exceptions()
    report_unsecret(monitor)
    if settings.is_dry_run():
        report_dry_run(monitor)
        watch_callbacks()


def finish():
    if settings.is_dry_run() and not skipped:
        pathlib.Path(WHOLE).touch()
`;
