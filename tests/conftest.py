import os

import pytest
from hypothesis import HealthCheck, settings

from tests import workloads

os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile(
    "guru",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("guru")


@pytest.fixture(params=["run", "simulate"])
def execute(request):
    """Values must not depend on whether a run is timed."""
    return lambda program: getattr(program, request.param)()


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """A reference workload's launch file, and its answers."""
    written = {}

    def get(name):
        if name not in written:
            work = workloads.WORKLOADS[name](1)
            written[name] = workloads.write(work, tmp_path_factory.mktemp(name)), work.expected
        return written[name]

    return get
