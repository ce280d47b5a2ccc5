"""Timings beside other tools, in one run. ``python -m benches.peers --help`` tells how."""
