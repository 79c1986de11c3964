// The launcher's module for dynamic providers: it keeps their pickled code the same on every worker, and serves them.

export const DYNAMIC = String.raw`
import io
import os
import pathlib
import runpy
import sys
import threading
import traceback

import dill
import grpc
import pulumi.dynamic
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, provider_pb2_grpc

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


class LoggedStream(io.TextIOWrapper):
    """What a call prints is sent as a log line of its resource. Through the pipe it could arrive after the answer."""

    def __init__(self, address):
        super().__init__(io.FileIO(1, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)
        self.engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(address))
        self.call = threading.local()

    def write(self, text):
        if not getattr(self.call, "urn", None):
            return super().write(text)
        self.call.text += text
        if text.endswith("\n"):
            self.send()
        return len(text)

    def send(self):
        text, self.call.text = self.call.text.replace(ROOT, "."), ""
        if text:
            message = text.encode(errors="backslashreplace").decode()
            self.engine.Log(engine_pb2.LogRequest(severity=engine_pb2.INFO, message=message, urn=self.call.urn))


def explaining(method, stream):
    def call(request, context):
        stream.call.urn, stream.call.text = request.urn, ""
        try:
            return method(request, Unaborted())
        except BaseException as error:
            context.abort(grpc.StatusCode.UNKNOWN, describe(error))
        finally:
            stream.send()

    return call


def serve():
    stream = sys.stdout = LoggedStream(sys.argv[-1])
    add = provider_pb2_grpc.add_ResourceProviderServicer_to_server

    def add_explaining(servicer, server):
        for name in METHODS:
            setattr(servicer, name, explaining(getattr(servicer, name), stream))
        add(servicer, server)

    provider_pb2_grpc.add_ResourceProviderServicer_to_server = add_explaining
    # A class that is not in the entry file is pickled as the name of its module.
    sys.path.insert(0, os.path.normpath(os.path.join(ROOT, FACTS["folder"])))
    runpy.run_module("pulumi.dynamic", run_name="__main__", alter_sys=True)
`;
