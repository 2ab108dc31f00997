"""Many scans at once: finding them, running them in worker processes, and summing them up."""
