# From videos and their tags to timed detections: snakemake -j N --config dataset=D

import sys
from pathlib import Path

# In a checkout, the packages are beside this file whether or not they are installed.
sys.path.insert(0, str(Path(workflow.current_basedir.get_path_or_uri(secret_free=True))))

from pipeline.shipped import PACKAGE
from pipeline.workflow import Session

session = Session(config, workflow)


include: PACKAGE / "rules" / "features.smk"
include: PACKAGE / "rules" / "models.smk"
include: PACKAGE / "rules" / "reports.smk"


rule all:
    default_target: True
    input:
        lambda _: session.plan.report,


rule features:
    input:
        lambda _: session.plan.features.markers,


rule experiments:
    input:
        lambda _: session.plan.page("experiments"),


rule ablations:
    input:
        lambda _: session.plan.page("ablations"),


onsuccess:
    session.finish()


onerror:
    session.explain_failure()
