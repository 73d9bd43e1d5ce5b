"""The methods, by the name that `method=` takes."""

from wtalc.methods.paper import Wtalc

Method = Wtalc
METHODS: dict[str, type[Method]] = {"wtalc": Wtalc}
