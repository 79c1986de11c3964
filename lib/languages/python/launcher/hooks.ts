// The launcher's module that makes the SDK's word on hooks safe to act on.

export const HOOKS = `
from pulumi.runtime import stack
from pulumi.runtime.proto import resource_pb2


def name_silent_errors(name):
    """The SDK sends only an exception's text, so a bare assert that fails would count as a hook that has passed."""
    response = getattr(resource_pb2, name, None)

    def make(**fields):
        return response(**{**fields, "error": "it gave no reason"} if fields.get("error") == "" else fields)

    if response:
        setattr(resource_pb2, name, make)


def install(has_run):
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
