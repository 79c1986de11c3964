// The launcher's module that makes code fail where it reads a withheld output of another stack. The outputs become a
// mapping that is no dict, because the SDK copies and searches every dict that passes through an Output.
import { WITHHELD_MARK } from '../../sdk.ts';

export const WITHHELD = `
from collections.abc import Mapping

from pulumi.runtime import rpc

MARK = "${WITHHELD_MARK}"


def is_withheld(value):
    return isinstance(value, str) and value.startswith(MARK)


class Outputs(Mapping):
    def __init__(self, outputs):
        self.outputs = outputs

    def __getitem__(self, name):
        value = self.outputs[name]
        if is_withheld(value):
            raise PermissionError(value[len(MARK) :])
        return value

    def __contains__(self, name):
        return name in self.outputs

    def __iter__(self):
        return iter(self.outputs)

    def __len__(self):
        return len(self.outputs)

    def __repr__(self):
        return repr(dict(self))


def guarded(outputs):
    withheld = [value for value in outputs.values() if is_withheld(value)]
    # Code that takes only a dict, such as json.dumps, says no more than the name of the type that it was given.
    return type(f"Mapping ({withheld[0][len(MARK) :]})", (Outputs,), {})(outputs) if withheld else outputs


def install():
    deserialize = rpc.deserialize_properties

    def deserialize_guarded(*args, **options):
        result = deserialize(*args, **options)
        if isinstance(result, dict) and "outputs" in result:
            holder, key = (result["outputs"], "value") if rpc.is_rpc_secret(result["outputs"]) else (result, "outputs")
            if isinstance(holder[key], dict):
                holder[key] = guarded(holder[key])
        return result

    rpc.deserialize_properties = deserialize_guarded
`;
