// The launcher's module that makes a preview leave an invoke to the apply if it depends on a resource that is about to
// change. It follows the rule of nodejs/deferred-invokes.ts, and in the same way: by adding a resource that has no id.
import { TERRAFORM_PREFIX } from '../../../model/names.ts';
import { SETTLED_TOKEN } from '../../sdk.ts';

export const INVOKES = `
import asyncio
import contextvars
import functools
import sys

import pulumi
from pulumi.runtime import rpc, settings

from .place import caller
from .reports import ask

may_wait = contextvars.ContextVar("may_wait", default=False)


class UnknownId:
    async def is_known(self):
        return False


async def unless_changing(gathering):
    resources = await gathering
    if not resources:
        return resources
    question = (settings.get_monitor(), "${SETTLED_TOKEN}", {"urns": list(resources)})
    answer = await asyncio.get_running_loop().run_in_executor(None, ask, *question)
    if dict(answer).get("settled"):
        return resources
    unmade = object.__new__(pulumi.CustomResource)
    unmade.__dict__["id"] = UnknownId()
    return {"": unmade}


def install():
    module = sys.modules["pulumi.runtime.invoke"]
    # An older SDK does not know what an invoke depends on.
    if not hasattr(pulumi, "InvokeOutputOptions"):
        return
    invoke_output, expand = module.invoke_output, rpc._expand_dependencies

    @functools.wraps(invoke_output)
    def noted(tok, props, opts=None, *args, **options):
        before = may_wait.set(tok.startswith("${TERRAFORM_PREFIX}") or bool(getattr(opts, "depends_on", None)))
        try:
            return invoke_output(tok, props, opts, *args, **options)
        finally:
            may_wait.reset(before)

    def expanded(*args, **options):
        gathering = expand(*args, **options)
        is_asked = may_wait.get() and caller() == module.__file__ and settings.is_dry_run()
        return unless_changing(gathering) if is_asked else gathering

    module.invoke_output = pulumi.runtime.invoke_output = noted
    rpc._expand_dependencies = expanded
`;
