// The launcher's module that marks each printed line with its place in the user's code.
import { MAX_CALLER_MARKS } from '../../sdk.ts';

export const PRINTING = String.raw`
import io
import sys

from .place import HERE, frames, is_own, is_standard


def mark():
    """Looks past the standard library, so that logging and pprint count as the user's own calls."""
    for frame in frames():
        file = frame.f_code.co_filename
        if not (file.startswith(HERE) or is_standard(file)):
            return f'\x1e  File "{file}", line {frame.f_lineno}\x1f' if is_own(file) else ""
    return ""


class MarkedStream(io.TextIOWrapper):
    marks_left = ${MAX_CALLER_MARKS}
    is_at_start = True

    def write(self, text):
        if not isinstance(text, str) or not text:
            return super().write(text)
        # An indented line is shown with the one before it.
        is_marked = self.is_at_start and self.marks_left > 0 and not text[0].isspace()
        self.marks_left -= is_marked
        self.is_at_start = text.endswith("\n")
        super().write(mark() + text if is_marked else text)
        return len(text)


def install():
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        raw = io.FileIO(descriptor, "w", closefd=False)
        setattr(sys, name, MarkedStream(raw, "utf-8", "backslashreplace", write_through=True))
`;
