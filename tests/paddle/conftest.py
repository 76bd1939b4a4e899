import tarfile

import pytest

from paddle_cases import ARCHIVES


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """The folder that holds the recorded cases, such as `paddle2/ernie`."""
    root = tmp_path_factory.mktemp("paddle")
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            for member in archive:
                target = root / path.name.split(".")[0] / member.name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.extractfile(member).read())
    return root
