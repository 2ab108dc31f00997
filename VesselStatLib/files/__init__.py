"""Scans, masks and points on disk."""
