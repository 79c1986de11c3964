// The launcher's module for dynamic providers: it keeps their pickled code the same on every worker, and serves them.

export const DYNAMIC = String.raw`
import os
import pathlib
import runpy
import sys
import traceback

import dill
import grpc
import pulumi.dynamic
from pulumi.runtime.proto import provider_pb2_grpc

from .place import FACTS, ROOT, is_own

METHODS = ("Check", "Diff", "Create", "Read", "Update", "Delete")


def pickle_without_root():
    """Each copy of the project has another path, so code that held it would change in every run."""
    module = sys.modules["pulumi.dynamic.dynamic"]
    serialize, save = module.serialize_provider, dill.Pickler.save

    def save_relative(pickler, value, *args, **options):
        if (type(value) is str or isinstance(value, pathlib.PurePath)) and ROOT in str(value):
            value = type(value)(str(value).replace(ROOT, "."))
        return save(pickler, value, *args, **options)

    def serialize_relative(provider):
        # While it waits for an output that the provider holds, another provider may be pickled.
        before, dill.Pickler.save = dill.Pickler.save, save_relative
        try:
            return serialize(provider)
        finally:
            dill.Pickler.save = before

    module.serialize_provider = serialize_relative


def describe(error):
    lines = ["".join(traceback.format_exception_only(type(error), error)).strip()]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if is_own(frame.filename):
            lines.append(f"  at {frame.name} ({os.path.relpath(frame.filename, ROOT)}:{frame.lineno})")
    return "\n".join(lines).replace(ROOT, ".")


class Unaborted:
    """The SDK would end a failed call with a whole traceback. This context lets the exception through instead."""

    def abort(self, _code, _details):
        raise


def explaining(method):
    def call(request, context):
        try:
            return method(request, Unaborted())
        except BaseException as error:
            context.abort(grpc.StatusCode.UNKNOWN, describe(error))

    return call


def serve():
    add = provider_pb2_grpc.add_ResourceProviderServicer_to_server

    def add_explaining(servicer, server):
        for name in METHODS:
            setattr(servicer, name, explaining(getattr(servicer, name)))
        add(servicer, server)

    provider_pb2_grpc.add_ResourceProviderServicer_to_server = add_explaining
    # A class that is not in the entry file is pickled as the name of its module.
    sys.path.insert(0, os.path.normpath(os.path.join(ROOT, FACTS["folder"])))
    runpy.run_module("pulumi.dynamic", run_name="__main__", alter_sys=True)
`;
