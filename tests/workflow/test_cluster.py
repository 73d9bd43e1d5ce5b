import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.conftest import missing
from tests.support.project import ROOT

NO_ACCOUNTING = ["--slurm-status-command", "squeue", "--slurm-no-account"]
IMPATIENT = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]


@pytest.mark.cluster
def test_the_slurm_profile_retries_a_cancelled_job(project):
    if not shutil.which("slurmctld") or os.geteuid():
        missing("this needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2")
    command = project.command(
        "--profile",
        ROOT / "profiles" / "slurm",
        *NO_ACCOUNTING,
        *IMPATIENT,
        "--set-resources",
        "train:gpu=1",
        keep_flow=True,
    )
    with tempfile.TemporaryDirectory() as home:  # a socket's path must be short
        namespaces = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
        project.call([*namespaces, "bash", Path(__file__).with_name("slurm.sh"), home, *command])
        jobs = Path(home, "jobs").read_text().splitlines()

    def facts(rule, pattern):
        return [re.search(pattern, job).groups() for job in jobs if f"Comment=rule_{rule}" in job]

    (cancelled, less), (completed, more) = facts("extract", r"JobState=(\w+).*MinMemoryNode=(\d+)M")
    assert (cancelled, completed, int(more)) == ("CANCELLED", "COMPLETED", 2 * int(less))
    assert facts("flow", r"JobState=(\w+).*NumCPUs=(\d+)") == [("COMPLETED", "8")]
    assert facts("train", r"gres:(gpu:\d)") == [("gpu:1",)]
    assert project.read("metrics.json")["average_map"] == 100
