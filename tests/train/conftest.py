import pytest


@pytest.fixture(scope="session")
def packs(tmp_path_factory):
    from train.tiny_runs import write_data

    return write_data(tmp_path_factory.mktemp("packs"))
