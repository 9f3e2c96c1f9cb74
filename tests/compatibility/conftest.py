import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Makes one archive of release_0_1/ the current folder, and gives its answers."""

    def unpack(name):
        folder = tmp_path / name
        with tarfile.open(Path(__file__).parent / "release_0_1" / f"{name}.tar.xz") as archive:
            for member in archive:
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
        monkeypatch.chdir(folder)
        return json.loads((folder / "answers.json").read_text())

    return unpack
