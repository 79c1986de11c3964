// The launcher's module that stops code which looks for a file that was left out of the bundle, as file-guard.ts does
// for Node.js. It also sorts listings, since the order of a folder differs between workers and a replay must not.
import { OWN_FOLDER } from '../../../bundles/paths.ts';
import { REPORT_VARIABLE } from '../../sdk.ts';

/** Stands for the path in the message about something outside the project. */
export const SOME_PATH = '<path>';

export const FILES = `
import json
import os
import signal
import sys

from .place import FACTS, HERE, ROOT, frames, is_sdk, is_standard

REPORT = os.environ.get("${REPORT_VARIABLE}")
HIDDEN = "${OWN_FOLDER}"
LEFT_OUT, INCOMPLETE = FACTS["leftOut"], FACTS["incomplete"]
# These look for many optional files, or do not need the file that they ask about.
OPTIONAL_MODULES = ("importlib", "_frozen_importlib", "linecache", "inspect", "pkgutil", "site", "tokenize")
OPTIONAL_FUNCTIONS = ("makedirs", "mkdir", "realpath", "copy", "copy2", "copyfile")
lstat = os.lstat


def exists(location):
    try:
        return bool(lstat(location))
    except OSError:
        return False


def is_under(folder, location):
    return bool(folder) and (location + "/").startswith(folder + "/")


def left_out_at(location):
    path = location[len(ROOT) + 1 :] if is_under(ROOT, location) else ""
    while path and path not in LEFT_OUT:
        path = os.path.dirname(path)
    return LEFT_OUT.get(path)


def missing_from(location, written):
    if is_under(ROOT, location):
        return left_out_at(location) or LEFT_OUT.get(INCOMPLETE.get(location[len(ROOT) + 1 :]))
    if any(is_under(os.environ.get(name), location) for name in ("HOME", "TMPDIR")) or exists(location):
        return None
    # The two folders above a project's copy belong to the worker, so only a relative path leads there.
    if written.startswith("..") or is_under(os.path.dirname(os.path.dirname(ROOT)), location):
        path = os.path.relpath(location, ROOT) + "/"
        return {key: text.replace("${SOME_PATH}", path) for key, text in FACTS["outside"].items()}


def is_optional(use):
    for frame in frames():
        file = frame.f_code.co_filename
        if file.startswith(HERE):
            continue
        if not is_standard(file):
            return is_sdk(file)
        if frame.f_globals.get("__name__", "").startswith(OPTIONAL_MODULES):
            return True
        name = frame.f_code.co_name
        if name == "rmtree" or (use != "opens" and name in OPTIONAL_FUNCTIONS):
            return True
    return False


def refuse(found, verb, location):
    subject = json.dumps(os.path.relpath(location, ROOT), ensure_ascii=False)
    summary = f"The {'program' if REPORT else 'plugin'} {verb} {subject}{found['summary']}"
    if not REPORT:
        raise RuntimeError(f"{summary}. {found['detail']}")
    with open(REPORT, "w", encoding="utf-8") as file:
        json.dump({"severity": "error", "summary": summary, "detail": found["detail"]}, file)
    os.kill(os.getpid(), signal.SIGKILL)


def locate(target):
    if isinstance(target, (str, bytes, os.PathLike)):
        return os.path.abspath(os.fsdecode(target))


def check(target, use):
    location = locate(target)
    if not location:
        return
    if use == "lists":
        found = missing_from(location, os.fsdecode(target))
    else:
        found = left_out_at(location)
        # The program may have written the file itself.
        found = None if found and exists(location) else found
    if found and not is_optional(use):
        refuse(found, "lists" if use == "lists" else "reads", location)


class Guarded:
    """Takes the place of a function of the os module. Like that, it is not bound if a class holds it."""

    def __init__(self, name, use, arrange=None):
        self.__name__, self.__module__, self.__wrapped__ = name, "os", getattr(os, name)
        self.use, self.arrange = use, arrange
        for group in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if self.__wrapped__ in group:
                group.add(self)

    def __call__(self, *args, **options):
        target = args[0] if args else options.get("path")
        target = "." if target is None else target
        if options.get("dir_fd") is None:
            check(target, self.use)
        result = self.__wrapped__(*args, **options)
        return self.arrange(result, locate(target) == ROOT) if self.arrange else result

    def __reduce__(self):
        return self.__name__


def arrange_names(names, is_root):
    return sorted(name for name in names if not (is_root and os.fsdecode(name) == HIDDEN))


class Entries:
    def __init__(self, entries, is_root):
        with entries:
            by_name = {entry.name: entry for entry in entries}
        self.entries = iter([by_name[name] for name in arrange_names(by_name, is_root)])

    def __iter__(self):
        return self

    def __next__(self):
        return next(self.entries)

    def close(self, *_error):
        self.entries = iter(())

    __enter__, __exit__ = __iter__, close


def watch_opens(event, args):
    if event == "open" and not args[2] & os.O_CREAT:
        check(args[0], "opens")


class LastFinder:
    """Python asks it for each module that it has not found."""

    @staticmethod
    def find_spec(name, folders=None, _target=None):
        for folder in folders or sys.path:
            location = locate(os.path.join(folder, name.rpartition(".")[2]))
            found = left_out_at(location + ".py") or left_out_at(location)
            if found and found["mayHoldModules"]:
                refuse(found, "imports", location)


def install():
    os.listdir = Guarded("listdir", "lists", arrange_names)
    os.scandir = Guarded("scandir", "lists", Entries)
    if LEFT_OUT:
        for name in ("stat", "lstat", "access", "readlink", "rename", "replace", "link"):
            setattr(os, name, Guarded(name, "reads"))
        sys.addaudithook(watch_opens)
        sys.meta_path.append(LastFinder)
`;
