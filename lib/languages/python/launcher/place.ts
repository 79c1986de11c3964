// The launcher's module that knows where things lie, and whose code a frame of the stack runs.
import { SITE_PACKAGES } from '../../../bundles/paths.ts';

export const PLACE = `
import json
import os
import sys

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "place.json"), encoding="utf-8") as file:
    FACTS = json.load(file)

ROOT = FACTS["root"]
PACKAGES = ROOT + "/${SITE_PACKAGES}"
STANDARD = os.path.dirname(os.__file__)


def is_own(file):
    """A dynamic provider's code has its file's name from the project's root."""
    return file.startswith((ROOT + "/", "./")) and not file.startswith(PACKAGES + "/")


def is_sdk(file):
    return file.startswith((PACKAGES + "/pulumi/", HERE + "/"))


def is_standard(file):
    return file.startswith((STANDARD + "/", "<frozen "))


def caller():
    """The file of the code that has called the function which asks."""
    return sys._getframe(2).f_code.co_filename


def frames():
    frame = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back
`;
