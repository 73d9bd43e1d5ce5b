"""Files and jobs: settings, manifests, the workflow, the command line, reports and exports."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"localizer": ["Detection", "Localizer", "Result"]}
)
