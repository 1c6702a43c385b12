"""Getting TORCS, refusing a foreign build, and running in other people's set-ups."""

import json
import os
import shutil
import struct
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import pytest

import madsim
from madsim.worlds.racing import install
from support import needs_torcs

RUN = ["-m", "madsim", "run", "race-solo", "--steps=100", "--json", "--seat=racer=torcs-robot"]


def distance(*python, **environment):
    done = subprocess.run(
        [*python, *RUN], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["metrics"]["distance"]


@pytest.fixture(scope="module")
def expected():
    return madsim.run(
        "race-solo", seats={"racer": "torcs-robot"}, overrides={"steps": 100}
    ).metrics["distance"]


@pytest.fixture
def copy(tmp_path):
    """Of the install, without its pictures."""
    root, mine = install.located().root, tmp_path / "my torcs é"
    for part in install.PROGRAMS, install.DATA:
        shutil.copytree(
            root / part, mine / part, ignore=shutil.ignore_patterns("*.rgb", "*.png", "*.ac*")
        )
    for plib in (root / install.PROGRAMS).parent.glob("libplib*.so.1"):
        shutil.copy(plib, (mine / install.PROGRAMS).parent)
    return mine


def test_without_torcs_the_error_names_the_command(cli, tmp_path):
    if install.Install(Path("/")).is_whole():
        pytest.skip("apt has installed TORCS here")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "MADSIM_TORCS": ""}
    done = cli("run", "race-solo", env=environment)
    assert (done.returncode, "run `madsim install torcs`" in done.stderr) == (2, True)
    assert "race-solo" in cli("list", env=environment).stdout


@needs_torcs
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda code: code + b"\0", None),
        (
            lambda code: code.replace(struct.pack("<I", 3472), struct.pack("<I", 3488)),
            "a body's link",
        ),
        (lambda code: code[:4096] + bytes(len(code) - 4096), "is not laid out"),
    ],
    ids=["same layout", "larger bodies", "crashes"],
)
def test_an_unknown_build_is_probed(cli, copy, expected, change, message):
    physics = copy / install.PROGRAMS / "modules/simu/simuv2.so"
    physics.write_bytes(change(physics.read_bytes()))
    done = cli(*RUN[2:], env=os.environ | {"MADSIM_TORCS": str(copy)})
    if message:
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    else:
        summary = json.loads(done.stdout)
        assert (summary["metrics"]["distance"], summary["versions"]["torcs"][:6]) == (
            expected,
            "probed",
        )


@needs_torcs
def test_a_decimal_comma_changes_nothing(expected, tmp_path):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("needs the package locales")
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True
    )
    Path("sitecustomize.py").write_text(
        "import locale\nlocale.setlocale(locale.LC_ALL, '')\nassert locale.str(0.5) == '0,5'\nopen('set', 'w')\n"
    )
    assert (
        distance(sys.executable, LOCPATH=str(tmp_path), LC_ALL="de_DE.UTF-8", PYTHONPATH=".")
        == expected
    )
    assert Path("set").exists()


@needs_torcs
def test_a_python_that_links_to_expat_as_debians_does_has_no_clash_with_torcss_own(expected):
    if not (expat := find_library("expat")):
        pytest.skip("needs the package libexpat1")
    Path("sitecustomize.py").write_text(
        f"import ctypes\nctypes.CDLL({expat!r}, ctypes.RTLD_GLOBAL)\nopen('set', 'w')\n"
    )
    assert distance(sys.executable, PYTHONPATH=".") == expected
    assert Path("set").exists()


@needs_torcs
def test_it_needs_no_privilege_and_writes_nothing_to_the_install(copy, expected):
    """Root stays the owner of the files, but without its capabilities cannot write these."""
    subprocess.run(["chmod", "-R", "a-w", copy], check=True)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    assert distance(*powerless, sys.executable, MADSIM_TORCS=str(copy)) == expected
    subprocess.run(["chmod", "-R", "u+w", copy], check=True)
