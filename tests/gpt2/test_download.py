import os
import subprocess
import sys

import pytest

from mha_core import InputError, gpt2
from mha_core.gpt2 import _download


def test_offline_with_nothing_cached_says_so(tmp_path):
    script = (
        "from mha_core import InputError, gpt2\n"
        "try: gpt2.load()\n"
        "except InputError as error: print(error)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "Check that you are online" in result.stdout
    assert "gpt2.recording()" in result.stdout


def test_a_damaged_file_is_named(tmp_path, monkeypatch):
    from tokenizers import Tokenizer, models

    Tokenizer(models.BPE()).save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    monkeypatch.setattr(_download, "_fetch", lambda name, size: str(tmp_path / name))
    gpt2.load.cache_clear()
    with pytest.raises(InputError, match=r"damaged.*model\.safetensors"):
        gpt2.load()


def test_a_damaged_tokenizer_is_named(tmp_path, monkeypatch):
    (tmp_path / "tokenizer.json").write_bytes(b"{")
    monkeypatch.setattr(_download, "_fetch", lambda name, size: str(tmp_path / name))
    gpt2.load.cache_clear()
    with pytest.raises(InputError, match=r"damaged.*tokenizer\.json"):
        gpt2.load()


def test_progress_is_text_which_a_reopened_notebook_can_show(monkeypatch):
    import huggingface_hub as hub
    import tqdm.std

    bars = []
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda _: None)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **how: bars.append(how["tqdm_class"]))
    _download._fetch("model.safetensors", "548 MB")
    assert bars == [tqdm.std.tqdm]
