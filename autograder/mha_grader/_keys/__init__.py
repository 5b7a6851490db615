"""The key of each built-in question, in a file named as its public half is.

A key file's `keys(sizes)` gives its exercises with their expected values and secret inputs. The
secret chooses the numbers in those inputs. Their shapes are fixed, and differ from the visible
ones, so that no verdict depends on a lucky coincidence of sizes.
"""
