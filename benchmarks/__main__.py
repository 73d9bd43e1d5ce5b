import pkgutil
import platform
import tempfile
from pathlib import Path

import click
import torch
from tabulate import tabulate

from benchmarks.measure import Inputs, MissingInputError
from extractors.hardware import HardwareSettings, available_cores

SECTIONS = ("flow", "network", "extraction", "gpu", "backbones", "scoring", "training", "scale", "interfaces")
INPUTS = {
    "footage": "A folder of real videos.",
    "middlebury": "A folder for each of four Middlebury pairs, with frame10.png, frame11.png and flow10.flo.",
    "thumos": "A folder with Thumos14's annotations.",
    "detections": "Detections on Thumos14's test videos, in ActivityNet's format.",
    "weights_rgb": "I3D's checkpoint, if it cannot be downloaded.",
    "weights_flow": "The same for the flow stream.",
}


def main(sections: tuple[str, ...], **given: Path | None) -> None:
    """Measure the named sections, or all of them, and print Markdown tables. Run it on an idle machine."""
    device, dtype = HardwareSettings().torch_target()
    gpu = f", {torch.cuda.get_device_name()}" if device.type == "cuda" else ""
    print(
        f"{torch.cpu.get_capabilities().get('cpu_name', platform.machine())}, {available_cores()} cores{gpu}, {dtype}"
    )
    for name in sections or SECTIONS:
        with tempfile.TemporaryDirectory() as work:
            try:
                rows = list(pkgutil.resolve_name(f"benchmarks.{name}:measure")(Inputs(Path(work), given)))
                print(f"\n## {name}\n\n{tabulate(rows, 'firstrow', 'github', disable_numparse=True)}", flush=True)
            except MissingInputError as error:
                print(f"\n## {name}\n\nSkipped: {error}")


if __name__ == "__main__":
    paths = click.Path(exists=True, path_type=Path)
    options = [click.Option([f"--{name.replace('_', '-')}"], type=paths, help=text) for name, text in INPUTS.items()]
    sections = click.Argument(["sections"], nargs=-1, type=click.Choice(SECTIONS))
    click.Command("benchmarks", callback=main, params=[sections, *options], help=main.__doc__)()
