// The launcher's module that mends how the SDK reports on hooks and transforms.

export const CALLBACKS = `
from google.protobuf import struct_pb2
from pulumi.runtime import stack
from pulumi.runtime.proto import resource_pb2


def name_silent_errors(name):
    """The SDK sends only an exception's text, so a bare assert that fails would count as a hook that has passed."""
    response = getattr(resource_pb2, name, None)

    def make(**fields):
        return response(**{**fields, "error": "it gave no reason"} if fields.get("error") == "" else fields)

    if response:
        setattr(resource_pb2, name, make)


def wrap_triggers():
    """The SDK fails to encode the result of any transform of a resource that has a replacement_trigger."""
    options = getattr(resource_pb2, "TransformResourceOptions", None)

    def make(**fields):
        trigger = fields.get("replacement_trigger")
        if trigger is not None and not isinstance(trigger, struct_pb2.Value):
            holder = struct_pb2.Struct()
            holder["trigger"] = trigger
            fields["replacement_trigger"] = holder.fields["trigger"]
        return options(**fields)

    if options:
        resource_pb2.TransformResourceOptions = make


def install(has_run):
    wrap_triggers()
    name_silent_errors("ResourceHookResponse")
    name_silent_errors("ErrorHookResponse")
    wait = getattr(stack, "_wait_for_shutdown", None)

    # This tells the session that the program is whole, and the deletes may begin. No release of the SDK may say so
    # after an exception.
    async def wait_if_whole():
        if has_run:
            await wait()

    if wait:
        stack._wait_for_shutdown = wait_if_whole
`;
