import tarfile

import pytest


@pytest.fixture(scope="session")
def sgd_dev(shared, tmp_path_factory):
    """17 of the 20 files of SGD's dev set."""
    folder = tmp_path_factory.mktemp("sgd")
    with tarfile.open(shared / "data" / "sgd" / "dev.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dev"
