"""A scratch folder laid out as Gradescope's /autograder."""

import json
import shutil
import zipfile

from tests.support.courses import as_bytes

ADA = {"id": 7, "name": "Ada Quill", "email": "ada.quill@example.edu", "sid": "20260017"}


def unpack(file, root):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "run_autograder").chmod(0o755)
    (root / "results").mkdir(exist_ok=True)
    return root


def submit(root, files, senders=(ADA,)):
    """`files` is a notebook, or a list of (name, notebook or bytes)."""
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    for name, content in files if isinstance(files, list) else [("work.ipynb", files)]:
        path = root / "submission" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else as_bytes(content))
    (root / "submission_metadata.json").write_text(json.dumps({"users": list(senders)}))


def seen_before_publishing(results):
    return results | {"tests": [t for t in results["tests"] if t["visibility"] == "visible"]}
