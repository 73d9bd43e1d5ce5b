"""Video in, features out: frames, flow, backbones, weights and the shard format."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"flow": ["tvl1"], "shards": ["Shard", "load_shard"], "video.frames": ["read_frames"]}
)
