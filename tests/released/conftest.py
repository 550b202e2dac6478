"""A home that commit 62b93f7 wrote at /srv/search, with 60 courses and two bundles.

Its models' weights and tokenizers are left out of the archive, and its word lists are trimmed.
"""

import json
import shutil
import tarfile
import zlib
from pathlib import Path

import pytest

from search_core.home import Home

ARCHIVE = Path(__file__).with_name("home-62b93f7.tar.xz")


@pytest.fixture(scope="module")
def released_home(new_folder):
    """Unpacks the home. `models` has an export for each kind of model, or is empty for a home without any."""

    def unpack(models):
        home = Home(new_folder())
        with tarfile.open(ARCHIVE) as archive:
            members = [member for member in archive if "models" not in Path(member.name).parts]
            archive.extractall(home.path, members, filter="data")
        home.settings_file.write_text(home.settings_file.read_text().replace("/srv/search", home.path.as_posix()))
        for version in home.versions():
            _supply(home.bundle_folder(version), models)
        return home

    return unpack


def _supply(bundle, models):
    """As if the bundle had been built on this processor. The manifest stays in its own format, so it is plain JSON."""
    manifest = json.loads((bundle / "manifest.json").read_text())
    checksums = {name: checksum for name, checksum in manifest["checksums"].items() if not name.startswith("models/")}
    for kind, export in models.items():
        folder = shutil.copytree(export, bundle / "models" / kind)
        manifest[kind.replace("-", "_")] = json.loads((folder / "card.json").read_text())
        checksums |= {f"models/{kind}/{file.name}": zlib.crc32(file.read_bytes()) for file in folder.iterdir()}
    (bundle / "manifest.json").write_text(json.dumps(manifest | {"checksums": checksums}))
