import pytest

from serving import serve


@pytest.fixture(scope="session")
def address(town_files):
    """A server that many tests share, which also offers `town`."""
    with serve("--scenario", town_files, "--linger=3") as server:
        yield server.address
