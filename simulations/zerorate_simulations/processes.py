"""Child processes that start quickly, keep to one thread, and never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from zerorate.errors import InputError, ZerorateError

Result = TypeVar("Result")

_CONTEXT = multiprocessing.get_context("forkserver")


def warm_up(*modules: str) -> None:
    """Start the process that children are forked from. It does its imports while the caller does its own."""
    _CONTEXT.set_forkserver_preload(["zerorate_simulations.worker", *modules])
    resource_tracker.ensure_running()
    # Children inherit the mask, so Ctrl-C reaches the parent alone, and the parent ends them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    # The server's socket goes in the temporary folder, and a socket's path may have about 100 bytes.
    usual = tempfile.gettempdir()
    tempfile.tempdir = usual if len(os.fsencode(usual)) < 64 else "/tmp"
    try:
        forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Child:
    """Runs `target(connection, *arguments)`."""

    def __init__(self, target: Callable[..., None], *arguments: object) -> None:
        warm_up()
        self.connection, theirs = _CONTEXT.Pipe()
        self.process = _CONTEXT.Process(target=_begin, args=(target, theirs, *arguments), daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()

    def how_it_ended(self) -> str:
        self.process.join(timeout=2)
        code = self.process.exitcode or 0
        return (
            f"its process was ended by signal {-code}"
            if code < 0
            else f"its process ended with status {code}"
        )


def _begin(target: Callable[..., None], *arguments: object) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"  # there may be more nodes than cores
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    target(*arguments)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@contextmanager
def in_background(function: Callable[..., Result], *arguments: object) -> Iterator[Callable[[], Result]]:
    """Call a function in a child, for work that the center may not do. Yields a way to wait for it."""
    child = Child(_send_result, function, arguments)
    try:
        yield lambda: _received(child, function.__name__)
    finally:
        child.end()
        child.connection.close()


def _received(child: Child, step: str) -> Any:
    try:
        outcome = child.connection.recv()
    except EOFError:
        raise ZerorateError(f"The simulation's step {step} failed: {child.how_it_ended()}.") from None
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _send_result(connection: Connection, function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    try:
        connection.send(function(*arguments))
    except (InputError, OSError) as error:
        connection.send(InputError(str(error)))


def in_parallel(
    produce: Callable[..., Iterable[Result]], tasks: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """All that `produce(*task)` yields, as it comes, with a child for each core."""
    waiting, running = list(tasks)[::-1], dict[Any, Child]()
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        while waiting or running:
            while waiting and len(running) < cores:
                child = Child(_send_each, produce, waiting.pop())
                running[child.connection] = child
            for connection in wait(running):
                outcome = _received(running[connection], produce.__name__)
                if outcome is StopIteration:
                    running.pop(connection).end()
                else:
                    yield outcome
    finally:
        for child in running.values():
            child.end()


def _send_each(
    connection: Connection, produce: Callable[..., Iterable[object]], task: tuple[Any, ...]
) -> None:
    def send_all() -> type[StopIteration]:
        for outcome in produce(*task):
            connection.send(outcome)
        return StopIteration

    _send_result(connection, send_all, ())
