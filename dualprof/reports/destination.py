"""Writes a file or a folder beside its place, and moves it there once it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dualprof.errors import DualprofError
from dualprof.reports.stopping import undisturbed
from dualprof.scratch import Scratch
from dualprof.store.database import holds_trace

_MANIFEST = ".dualprof-export"


@contextmanager
def destination(path: str, *, folder: bool = False) -> Iterator[Path]:
    """Gives the path to write to, where nothing is yet. Whatever goes wrong, `path` stays as it was."""
    if not path or (path.endswith("/") and not folder):
        raise DualprofError(f"{path!r} does not name a file; give the output a name")
    final = Path(os.path.realpath(os.path.expanduser(path)))
    check = _check_folder if folder else _check_file
    check(path, final)
    try:
        with _stage(final) as stage:
            yield stage / "new"
            if folder:
                (stage / "new" / _MANIFEST).write_bytes(b"\n".join(sorted(_contents(stage / "new"))))
            check(path, final)
            with undisturbed():
                if folder and final.exists():
                    final.rename(stage / "old")
                (stage / "new").replace(final)
    except OSError as error:
        raise DualprofError(f"cannot write {path}: {error.strerror or error}; name another place with -o") from error


@contextmanager
def _stage(final: Path) -> Iterator[Path]:
    stage = Scratch(final.parent)
    descriptor = os.open(stage.path, os.O_PATH)
    try:
        # Libraries take only names that are UTF-8.
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        with undisturbed():
            os.close(descriptor)
            stage.remove()


def _contents(folder: Path) -> set[bytes]:
    return {os.fsencode(entry.relative_to(folder)) for entry in folder.rglob("*") if entry.name != _MANIFEST}


def _check_file(path: str, final: Path) -> None:
    if final.exists() and not final.is_file():
        what = "a folder" if final.is_dir() else "not a plain file"
        raise DualprofError(f"{path} is {what}; name a file with -o")
    if _belongs_to_trace(final):
        raise DualprofError(f"{path} is a trace or part of one, and is never overwritten; name another file with -o")


def _belongs_to_trace(final: Path) -> bool:
    """A run that is not sealed yet has only its folder of spools."""
    if final.with_name(f"{final.name}.parts").is_dir() or (final.parent.suffix == ".parts" and final.exists()):
        return True
    with suppress(DualprofError):
        return holds_trace(final)
    return False


def _check_folder(path: str, final: Path) -> None:
    if _belongs_to_trace(final) or (final.exists() and not final.is_dir()):
        raise DualprofError(f"{path} is a file, but this format is a folder; name a new one with -o")
    if final == Path.cwd():
        raise DualprofError(f"{path} is the current folder, which an export would replace; name a new one with -o")
    if final.exists() and any(final.iterdir()):
        manifest = final / _MANIFEST
        if not manifest.is_file() or _contents(final) - set(manifest.read_bytes().split(b"\n")):
            raise DualprofError(
                f"{path} holds files that no export wrote, and is left alone; name a new folder with -o"
            )
