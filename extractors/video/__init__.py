"""From a video file to frames at known times."""

FPS = 25
SHORT_SIDE = 256
_EXTENSIONS = "3gp asf avi dv flv gif m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv"
SUFFIXES = frozenset(f".{extension}" for extension in _EXTENSIONS.split())
