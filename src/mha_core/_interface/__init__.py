"""All of mha_core's private parts that mha_grader may import. The two ship at one version.

It has a module for each topic, so that a student's sandboxed process loads only what it needs.
"""
