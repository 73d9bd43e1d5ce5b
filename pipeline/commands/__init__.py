"""One file for each command of `wtalc`. Their options and help are in `cli.py`."""
