"""Fetching GPT-2 small from the Hugging Face Hub."""

from collections.abc import Callable
from functools import cache
from typing import Any

from mha_core._validation import InputError
from mha_core.gpt2._model import GPT2

REPOSITORY = "openai-community/gpt2"
REVISION = "607a30d783dfa663caf39e06633721c8d4cfcd7e"


@cache
def load() -> GPT2:
    """Return GPT-2 small. The first call downloads 548 MB, and later ones work offline.

    The files go to Hugging Face's usual cache, which the variable HF_HOME moves.
    """
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    tokenizer = _read(_fetch("tokenizer.json", "1 MB"), Tokenizer.from_file)
    return GPT2(_read(_fetch("model.safetensors", "548 MB"), load_file), tokenizer)


def _read(path: str, reader: Callable[[str], Any]) -> Any:
    try:
        return reader(path)
    except (OSError, MemoryError):
        raise  # the file may well be sound
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(
            f"The copy of GPT-2 is damaged ({error}). Delete the folder "
            f"models--openai-community--gpt2 that holds {path}, and try again."
        ) from None


def _fetch(name: str, size: str) -> str:
    import huggingface_hub as hub
    from tqdm import tqdm

    cached = hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
    if isinstance(cached, str):
        return cached
    print(f"Downloading {name} ({size}) of {REPOSITORY} from huggingface.co ...", flush=True)
    try:
        # Offline, this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, name, revision=REVISION))
        # A text bar: the default is a widget, which a reopened notebook cannot show.
        return str(hub.hf_hub_download(REPOSITORY, name, revision=REVISION, tqdm_class=tqdm))
    # The Hub's client raises its HTTP library's errors too, and that library varies by version.
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            "GPT-2 could not be downloaded from huggingface.co. Check that you are online and "
            "have 600 MB of disk free, then try again. Everything that uses gpt2.recording() "
            f"works without it.\nThe cause was {type(error).__name__}: {cause}"
        ) from None
