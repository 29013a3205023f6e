"""PyTorch is optional. Modules that need it import it from here."""

from collections.abc import Iterator
from contextlib import contextmanager

from zerorate.errors import InputError

try:
    import torch as torch
except ModuleNotFoundError:
    raise InputError('This needs PyTorch; install it with pip install "zerorate[torch]".') from None


@contextmanager
def reproducible(seed: int) -> Iterator[None]:
    """One thread and one seed, without disturbing the caller's own use of PyTorch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
