"""What the API and the demo share: errors as JSON, the door, and the socket."""

import socket
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..support.errors import InputError
from .limits import Door, refusal


def new_app() -> FastAPI:
    """An InputError is the client's fault."""

    async def refuse(_: Request, error: Exception) -> Response:
        return refusal(
            error if isinstance(error, HTTPException) else HTTPException(400, str(error))
        )

    app = FastAPI(openapi_url=None)  # its pages of documentation load scripts from elsewhere
    app.add_middleware(Door)
    for kind in (HTTPException, InputError, ClientDisconnect):
        app.add_exception_handler(kind, refuse)
    return app


def listen(host: str, port: int, has_key: bool = False) -> socket.socket:
    """Called before a model loads, so that a bad address is refused at once. Port 0 is any."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (has_key or ip_address(address[0]).is_loopback):
            raise InputError(f"other machines can reach {host}, so set VMMT_API_KEY or --key")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # else answers wait 40 ms
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """It logs no request: an address may hold a text or the key."""
    config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning", access_log=False)
    return uvicorn.Server(config)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C, after which it answers the requests that it has."""
    print(f"listening on {url_of(listener)}", flush=True)
    server_for(app).run([listener])
