"""Runs the library in a child process, for a host whose own threads cannot be relied on.

`parent.Worker` starts `child.serve`, which runs the methods of `tasks.Tasks`. The two share a private
folder (`folder`) and nothing else: no pipe that could fill, and no thread in the parent.
"""
