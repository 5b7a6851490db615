import subprocess
import sys


def loaded_by(module):
    code = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split())


def test_mha_core_loads_neither_torch_nor_plotting():
    assert not loaded_by("mha_core") & {"torch", "matplotlib", "ipywidgets", "IPython"}


def test_a_students_process_loads_no_key():
    grader = {m for m in loaded_by("mha_grader._sandbox.student.portable") if "mha_grader." in m}
    assert grader
    assert all(name.startswith(("mha_grader._sandbox", "mha_grader._settings")) for name in grader)
