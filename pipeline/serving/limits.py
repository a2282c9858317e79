"""How much a server takes, and the door at which it refuses more."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BYTES = 20 * 10**6  # of a request's body
MAX_SECONDS = 60  # for it to arrive
MAX_TEXTS = 500  # in one request
MAX_CHARACTERS = 100_000  # of them all
MAX_ALTERNATIVES = 10
MAX_OPEN = 128  # requests that are not yet answered
MAX_WAITING = 2000  # their texts


def busy() -> HTTPException:
    return HTTPException(429, "Slowdown: the queue is full", {"Retry-After": "1"})


def too_large(what: str, limit: object) -> HTTPException:
    return HTTPException(413, f"Invalid request: {what} is over the limit of {limit}")


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Door:
    """Middleware that bounds the open requests, and the size and slowness of each one's body."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.open = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.open >= MAX_OPEN:
            return await refusal(busy())(scope, receive, send)
        self.open += 1
        try:
            await self.app(scope, _bounded(scope, receive), send)
        finally:
            self.open -= 1


def _bounded(scope: Scope, receive: Receive) -> Receive:
    announced, arrived = int(Headers(scope=scope).get("content-length", 0)), 0
    deadline = asyncio.get_running_loop().time() + MAX_SECONDS

    def require_small(size: int) -> None:
        if size > MAX_BYTES:
            raise too_large("its size", f"{MAX_BYTES / 10**6:g} MB")

    async def bounded() -> Message:
        nonlocal arrived
        require_small(announced)
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"The request did not arrive in {MAX_SECONDS} s") from None
        require_small(arrived := arrived + len(message.get("body", b"")))
        return message

    return bounded
