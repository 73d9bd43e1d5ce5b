"""Arrays in, detections out: the weak module, its training, decoding and metrics."""
