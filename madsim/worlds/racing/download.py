"""Unpacks Debian's TORCS into the user's cache. Of its 330 MB we keep the code and the XML."""

import hashlib
import lzma
import os
import re
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import IO

from madsim.errors import SimulatorError
from madsim.worlds.interface import Progress
from madsim.worlds.racing.install import Install, cache_folder, require_platform

MIRROR_VARIABLE, MIRROR = "MADSIM_DEBIAN_MIRROR", "https://deb.debian.org/debian"
PACKAGES = {
    "p/plib/libplib1_1.8.5-14+b1_amd64.deb": (
        535_864, "197f8476230a4b919939bae5166ed635ac542e1f95d86e4e2c9f27766ad021d0"),
    "t/torcs/torcs_1.3.7+dfsg-5+b2_amd64.deb": (
        602_468, "d11aebaf221d10f7b5b801960adb9db1b817ab633d0fd83543fb40519abbc11e"),
    "t/torcs/torcs-data_1.3.7+dfsg-5_all.deb": (
        333_308_448, "33a170ec9db8bdf7e33cb07b96b9854d5ef9e47b1f82705e4c24d6caaf13fb99"),
}  # fmt: skip
"""Debian 12's, with their sizes and checksums."""
_KEPT = re.compile(r".*(\.so|\.so\.1|\.xml|\.dtd|/copyright)(\.8\.5)?")
_CHUNK = 2**20


def install(progress: Progress) -> Path:
    require_platform()
    folder = cache_folder()
    if Install(folder).is_whole():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            for name in PACKAGES:
                with tempfile.TemporaryFile(dir=scratch) as package:
                    _download(name, package, progress)
                    _unpack(name, package, draft, progress)
            if not Install(folder).is_whole():  # unless another process was quicker
                if folder.exists():
                    folder.rename(Path(scratch, "damaged"))
                draft.rename(folder)
    except (OSError, lzma.LZMAError) as error:
        raise SimulatorError(f"cannot install TORCS in {folder}: {error}") from None
    return folder


def _download(name: str, package: IO[bytes], progress: Progress) -> None:
    (size, checksum), found = PACKAGES[name], hashlib.sha256()
    url = f"{os.environ.get(MIRROR_VARIABLE, MIRROR).rstrip('/')}/pool/main/{name}"
    advice = f"To use another Debian mirror, name it in {MIRROR_VARIABLE}."
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            while package.tell() <= size and (chunk := response.read(_CHUNK)):
                package.write(chunk)
                found.update(chunk)
                progress(f"downloading {_title(name)}", package.tell(), size)
    except (OSError, ValueError) as error:
        raise SimulatorError(f"cannot download {url}: {error}. {advice}") from None
    if found.hexdigest() != checksum:
        raise SimulatorError(f"{url} came cut short or changed. {advice}")


def _unpack(name: str, package: IO[bytes], folder: Path, progress: Progress) -> None:
    """A .deb is an ar archive, whose third member holds the files."""
    package.seek(8)
    for _ in range(2):
        size = int(package.read(60)[48:58])
        package.seek(size + size % 2, os.SEEK_CUR)
    package.seek(60, os.SEEK_CUR)
    with tarfile.open(fileobj=package, mode="r|xz", bufsize=2**16) as archive:
        for member in archive:
            # A library is saved under the name by which it is linked.
            if member.isfile() and (kept := _KEPT.fullmatch(member.name)):
                file = folder / member.name[: kept.end(1)]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(member).read())  # type: ignore[union-attr]
            progress(f"unpacking {_title(name)}", package.tell(), PACKAGES[name][0])


def _title(name: str) -> str:
    return Path(name).name.partition("_")[0]
