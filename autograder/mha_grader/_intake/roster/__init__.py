"""Rosters as people save them, and deciding who is who."""
