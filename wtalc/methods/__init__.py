"""The methods, by the name that `method=` takes."""

from wtalc.methods.paper import Wtalc
from wtalc.methods.plus import WtalcPlus

Method = Wtalc | WtalcPlus
METHODS: dict[str, type[Method]] = {"wtalc": Wtalc, "wtalc_plus": WtalcPlus}
