"""Files that repeat what the code declares."""

import re
import tomllib

import yaml

from pipeline.reference import settings_page
from tests.support.project import ROOT


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text() == settings_page(), "run: python -m pipeline.reference"


def test_the_conda_environment_has_every_dependency_at_its_pin():
    def name(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    pins = {name(line): line.partition("==")[2] for line in (ROOT / "envs" / "pins.txt").read_text().splitlines()[1:]}
    needed = map(name, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    listed = yaml.safe_load((ROOT / "envs" / "wtalc.yaml").read_text())["dependencies"][-1]["pip"]
    assert {name(line): line.split("==")[1].split()[0] for line in listed} == {
        n: pins[n] for n in needed if not n.startswith("snakemake")
    }


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
