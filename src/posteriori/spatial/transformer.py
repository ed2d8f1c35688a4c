"""Pretrained vision transformers. No other file imports PyTorch or Transformers, and this one only to load one."""

import hashlib
import inspect
import json
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.errors import InputError, near_path

ALIASES = {"dinov2": "facebook/dinov2-small"}
FILES = ["config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json"]
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
SUITABLE = "Give a vision transformer that Transformers runs without custom code, such as dinov2."
_loading = threading.Lock()


def fetch(name: str, revisions: Mapping[str, str | None] = {}) -> tuple[str, str | None]:
    """An encoder's folder, or else its id and commit on Hugging Face, from where it is downloaded."""
    _require_extra()
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import disable_progress_bars

    name = ALIASES.get(name, name)
    if not name or Path(name).is_file():
        raise InputError(
            f"The encoder '{name}' is no folder. Give the folder of its files, or an id such as dinov2."
        )
    if Path(name).is_dir():
        return str(Path(name).resolve()), None
    revision = revisions.get(name)
    try:
        with nullcontext() if sys.stderr and sys.stderr.isatty() else disable_progress_bars():
            return name, Path(snapshot_download(name, revision=revision, allow_patterns=FILES)).name
    except HFValidationError:
        raise InputError(
            f"The encoder '{name}' is neither a folder nor an id on Hugging Face.{near_path(name)} {SUITABLE}"
        ) from None
    except Exception as error:  # of the hub, of its HTTP library or of the disk
        raise InputError(
            f"The encoder '{name}' is no folder, and cannot be had from Hugging Face ({_cause(error)}). Check its "
            "id and the connection, and for a gated model log in with `hf auth login`."
        ) from None


def locate(name: str, revision: str | None) -> Path | None:
    """The folder of what `fetch` gave, if it is on this machine."""
    _require_extra()
    from huggingface_hub import try_to_load_from_cache

    if revision is None:
        return Path(name) if Path(name).is_dir() else None
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def _require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            "An encoder needs the extra 'encoder'. Install it with: pip install 'posteriori[encoder]'"
        )


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def load(folder: Path) -> Transformer:
    """Threads and models share one copy, for as long as the weights stay as they are."""
    weights = sorted(folder.glob("model*.safetensors"))
    if not (weights and (folder / "config.json").is_file()):
        raise InputError(
            f"The encoder in '{folder}' lacks config.json or model.safetensors. Weights in other formats can hold "
            "code, and are not read. Save them as safetensors, with `save_pretrained`."
        )
    with _loading:
        return _load(folder, tuple((path, path.stat().st_mtime_ns) for path in weights))


@lru_cache(1)
def _load(folder: Path, weights: tuple[tuple[Path, int], ...]) -> Transformer:
    return Transformer(folder, [path for path, _ in weights])


class Transformer:
    """Gives a token for each square patch of an image.

    Attributes
    ----------
    digest
        The SHA-256 of the files of its weights.
    probe
        A little of what it makes of a fixed image. That also depends on its configuration.
    patch, tile
        The side of a patch in pixels, and that of the images it was made for in patches.
    mean, deviation
        Of red, green and blue from 0 to 1, by which it expects them to be standardised.
    """

    def __init__(self, folder: Path, weights: list[Path]) -> None:
        import torch

        digest = hashlib.sha256()
        for path in weights:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        self.digest = digest.hexdigest()
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._threads = torch.get_num_threads()
        try:
            self._model = _pretrained(folder).to(self._device)
            self.patch = int(self._model.config.patch_size)
            self.tile = int(self._model.config.image_size) // self.patch
            # The model's last norm also tames the few huge channels of its earlier layers.
            norms = [each for each in self._model.modules() if isinstance(each, torch.nn.LayerNorm)]
            self._norm = norms[-1]
            settings = folder / "preprocessor_config.json"
            colours = IMAGENET | (json.loads(settings.read_bytes()) if settings.is_file() else {})
            self.mean, self.deviation = (np.broadcast_to(colours[key], 3).astype(float) for key in IMAGENET)
            # Some kinds take images of another size only when they are asked to.
            parameters = inspect.signature(self._model.forward).parameters
            self._options = dict.fromkeys(parameters.keys() & {"interpolate_pos_encoding"}, True)
            waves = np.sin(np.arange(18 * self.patch**2, dtype=np.float32)).reshape(3, 2 * self.patch, -1)
            self.probe = self.tokens(waves)[1, 1, -8:].astype(float).round(4)
        except Exception as error:  # each kind of model fails in its own way
            raise InputError(f"Cannot use '{folder}' as an encoder ({_cause(error)}). {SUITABLE}") from None

    def tokens(self, pixels: np.ndarray) -> np.ndarray:
        """From 3 × rows × columns of standardised pixels, in whole patches, to rows × columns × channels.

        The last layer knows what a thing is, and the one three quarters of the way up knows more of its looks.
        """
        import torch

        rows, columns = (side // self.patch for side in pixels.shape[1:])
        with torch.inference_mode(), self._one_thread():
            image = torch.from_numpy(pixels[None]).to(self._device)
            output = self._model(pixel_values=image, output_hidden_states=True, **self._options)
            earlier = output.hidden_states[3 * (len(output.hidden_states) - 1) // 4]
            both = torch.cat([self._norm(earlier), output.last_hidden_state], dim=2)
            # The class token and any registers come first.
            return both[0, -rows * columns :].reshape(rows, columns, -1).cpu().numpy()

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """Tiles run side by side on the caller's threads. That is faster, and their number then changes no bit."""
        import torch

        torch.get_num_threads()  # a thread's first call would otherwise undo what follows
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(self._threads)


def _pretrained(folder: Path) -> Any:
    import torch
    from transformers import AutoModel
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    # Transformers draws absent weights at random. The pooler is not used.
    if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {absent[0]}")
    if getattr(model.config, "mask_ratio", 0):
        raise ValueError("it hides patches at random")
    return model.eval()
