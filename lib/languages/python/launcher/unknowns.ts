// The launcher's module that keeps one unknown output of another stack from making all the others unknown. It does for
// Python's SDK what nodejs/unknown-outputs.ts does for that of Node.js.
import { ASSUMES_VARIABLE, PLAIN_UNKNOWN } from '../../sdk.ts';

export const UNKNOWNS = `
import inspect
import json
import os

from pulumi import Output, StackReference
from pulumi.output import UNKNOWN, Unknown, contains_unknowns

from _updraft import withheld


class ReadUnknown(BaseException):
    pass


class Watched(dict):
    """The outputs as a callback is given them. It is stopped where it reads an unknown one."""

    is_running = True
    has_read_unknown = False

    def __getitem__(self, name):
        value = super().__getitem__(name)
        if self.is_running and contains_unknowns(value):
            self.has_read_unknown = True
            raise ReadUnknown
        return withheld.Outputs({name: value})[name]

    # With this, Python no longer copies the values without asking for each.
    def __iter__(self):
        return super().__iter__()

    def get(self, name, default=None):
        return self[name] if name in self else default

    def items(self):
        return [(name, self[name]) for name in self]

    def values(self):
        return [self[name] for name in self]

    def copy(self):
        return dict(self)

    def __repr__(self):
        return repr(dict(self))


def apply_to_known(outputs, callback):
    if isinstance(outputs, Unknown):
        return UNKNOWN
    entries = outputs.outputs if isinstance(outputs, withheld.Outputs) else outputs
    if not contains_unknowns(entries):
        return callback(outputs)
    watched = Watched(entries)

    async def settle():
        try:
            result = callback(watched)
            result = await result if inspect.isawaitable(result) else result
        except BaseException:
            if not watched.has_read_unknown:
                raise
        finally:
            watched.is_running = False
        return UNKNOWN if watched.has_read_unknown else result

    return Output.from_input(settle())


def install():
    if not os.environ.get("${ASSUMES_VARIABLE}"):
        return
    construct, get_details = StackReference.__init__, StackReference.get_output_details

    def construct_watched(self, *args, **options):
        construct(self, *args, **options)
        outputs = self.outputs

        def apply(func, run_with_unknowns=False):
            return Output.apply(outputs, func if run_with_unknowns else lambda all: apply_to_known(all, func), True)

        outputs.apply = apply

    def taking(take):
        def method(self, name):
            def output_at(key):
                return self.outputs.apply(lambda all: all if isinstance(all, Unknown) else take(all, key), True)

            value = Output.from_input(name).apply(output_at)
            is_secret = self._StackReference__is_secret_name(name)
            return Output(value.resources(), value.future(True), value.is_known(), is_secret)

        return method

    async def get_known_details(self, name):
        if await self.get_output(name).is_known() or not await self.name.is_known():
            return await get_details(self, name)
        raise ValueError(f"The output {json.dumps(name)} of {await self.name.future()} ${PLAIN_UNKNOWN}")

    StackReference.__init__ = construct_watched
    StackReference.get_output = taking(lambda all, key: all.get(key))
    StackReference.require_output = taking(lambda all, key: all[key])
    StackReference.get_output_details = get_known_details
`;
