"""Run kernels from machine code kept on disk.

Starting Numba takes longer than classifying most scenes, so it is imported only to compile. The code is
filed under a digest of every kernel's source, the processor and the compilers' versions, so it cannot go stale.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
import platformdirs
from llvmlite import binding as llvm

Signature = tuple[tuple[np.dtype, int, bool], ...]
_lock = threading.Lock()


class Kernel:
    """A function of arrays and numbers that runs compiled, and without the interpreter lock.

    It is compiled for each set of dtypes and layouts, but once for every layout of the argument at `strided`.
    """

    def __init__(self, module: str, name: str, strided: int | None = None) -> None:
        self.module, self.name, self.strided = module, name, strided
        self._entries: dict[Signature, Callable[..., None]] = {}

    @property
    def source(self) -> Callable[..., None]:
        return getattr(importlib.import_module(f"{__package__}.{self.module}"), self.name)

    def __call__(self, *arguments: np.ndarray | float) -> None:
        arrays = [np.asarray(argument) for argument in arguments]
        kinds = [(a.dtype, a.ndim, a.flags.c_contiguous and i != self.strided) for i, a in enumerate(arrays)]
        signature = tuple(kinds)
        entry = self._entries.get(signature) or self._link(signature)
        entry((ctypes.c_void_p * len(arrays))(*map(id, arrays)))

    def _link(self, signature: Signature) -> Callable[..., None]:
        with _lock:
            if signature not in self._entries:
                code = self._machine_code(signature)
                engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
                engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                engine.finalize_object()
                entry: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("kernel"))
                entry.engine = engine  # which owns the code's memory
                self._entries[signature] = entry
        return self._entries[signature]

    def _machine_code(self, signature: Signature) -> bytes:
        path = _folder() / f"{self.name}-{_digest(repr(signature).encode()).hex()[:16]}.o"
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == _digest(stored[32:]):
                return stored[32:]
        _announce()
        code = _machine().emit_object(self.module_for(signature))
        with contextlib.suppress(OSError):  # without a writable cache, each process compiles for itself
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.write_bytes(_digest(code) + code)
        return code

    def module_for(self, signature: Signature) -> llvm.ModuleRef:
        from posteriori.kernels.compiler import to_llvm

        return llvm.parse_assembly(to_llvm(self.source, signature))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


@functools.cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> llvm.TargetMachine:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, jit=True)


def _numba_version() -> bytes:
    """The file that states it. Importing Numba, or even `importlib.metadata`, would slow every start."""
    spec = importlib.util.find_spec("numba")
    return Path(spec.origin).with_name("_version.py").read_bytes() if spec and spec.origin else b""


@functools.cache
def _folder() -> Path:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    platform = repr((_processor(), _numba_version(), llvmlite.__version__, sys.version)).encode()
    root = os.environ.get("POSTERIORI_CACHE") or platformdirs.user_cache_dir("posteriori")
    return Path(root, _digest(sources + platform).hex()[:16])


@functools.cache
def _announce() -> None:
    logging.getLogger("posteriori").warning("Compiling for this processor. It takes a few seconds, once.")
