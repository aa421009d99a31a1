import pytest

from rig import Rig


@pytest.fixture
def make_rig(tmp_path):
    rigs = []
    yield lambda **options: rigs.append(Rig(tmp_path, **options)) or rigs[-1]
    for rig in rigs:
        rig.close()
