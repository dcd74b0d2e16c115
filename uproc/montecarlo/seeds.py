"""A replicate's random stream, from its identity alone. This is part of the stored format."""

from hashlib import sha256, shake_256
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import DTypeLike, NDArray


def setting_digest(seed: int, key: str) -> bytes:
    """32 bytes that stand for one setting under one seed."""
    return sha256(f"{seed}:{key}".encode()).digest()


def generator(setting: bytes, rep: int) -> Generator:
    """The stream of replicate `rep` of the setting with that digest."""
    return Generator(PCG64(_Identity(setting + rep.to_bytes(8, "little"))))  # type: ignore[arg-type]


class _Identity(ISpawnableSeedSequence):
    """Seeds by one hash, in a fraction of the time that a `SeedSequence` takes."""

    _parent: SeedSequence | None = None

    def __init__(self, identity: bytes) -> None:
        self._identity = identity

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        word = np.dtype(dtype)
        return np.frombuffer(shake_256(self._identity).digest(n_words * word.itemsize), word)

    def spawn(self, n_children: int) -> list[SeedSequence]:  # type: ignore[override]
        if self._parent is None:
            self._parent = SeedSequence(self.generate_state(8).tolist())
        return self._parent.spawn(n_children)
