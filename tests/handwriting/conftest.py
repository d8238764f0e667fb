import pytest

from tests.handwriting.support import enrolled
from writerid.handwriting.method import SHIPPED, load
from writerid.ink.synthetic import SyntheticWriter


@pytest.fixture(scope="session")
def encoder():
    return load(SHIPPED.read_bytes())


@pytest.fixture(scope="session")
def samples(encoder):
    """Twelve generated writers' features, by name. Writer `w3` is `SyntheticWriter(3)`."""
    return {
        f"w{seed}": [encoder.describe(SyntheticWriter(seed).write(45, day)) for day in (0, 1)] for seed in range(12)
    }


@pytest.fixture(scope="session")
def learnt(encoder, samples):
    return encoder.learn(list(samples.values()))


@pytest.fixture
def roster(encoder, samples, learnt):
    return enrolled(encoder, samples, learnt)
