import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def missing(reason, switch="WTALC_REQUIRE_ALL"):
    """Skip, unless the switch says that this machine should have had it."""
    (pytest.fail if os.environ.get(switch) else pytest.skip)(f"{reason} (set {switch}=1 to fail instead)")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        missing("the reference data is not in ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def i3d_weights(shared, pytestconfig):
    """The real Kinetics RGB weights, and a stand-in for the flow stream's."""
    from filelock import FileLock

    folder = pytestconfig.cache.mkdir("i3d-weights")
    with FileLock(folder / "lock"):
        if not (folder / "made").exists():
            subprocess.run([sys.executable, shared.parent / "tools" / "make_test_weights.py", folder], check=True)
            (folder / "made").touch()
    return {"weights_rgb": folder / "rgb_imagenet.pt", "weights_flow": folder / "flow_from_rgb.pt"}


@pytest.fixture(scope="session")
def gpu():
    import torch

    if not torch.cuda.is_available():
        missing("there is no CUDA GPU", "WTALC_REQUIRE_GPU")
    return torch.device("cuda")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path).with_videos()


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A project whose workflow has run. Tests that change it take a copy."""
    from filelock import FileLock

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trained"
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            Project(folder).with_videos().run()
            (folder / "ready").touch()
    return Project(folder)
