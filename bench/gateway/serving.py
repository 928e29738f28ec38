"""What it takes to serve TLS from synchronous code."""

import asyncio
import ssl
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import TypeVar

import trustme

T = TypeVar("T")


def new_identity(hosts: Iterable[str]) -> tuple[str, ssl.SSLContext]:
    """A fresh certificate authority as PEM, and a server context that it vouches for."""
    authority = trustme.CA(organization_name="Agent Bench")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    authority.issue_cert(*hosts).configure_cert(context)
    return authority.cert_pem.bytes().decode(), context


@contextmanager
def in_background(server: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Holds an asynchronous context open in a thread of its own."""
    started: Future[T] = Future()
    stop: Future[None] = Future()

    async def hold() -> None:
        try:
            async with server as value:
                started.set_result(value)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=(hold(),), daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()
