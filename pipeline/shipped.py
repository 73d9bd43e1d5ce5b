"""Where the Snakefile, manifests, profiles and environments are: in the wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
