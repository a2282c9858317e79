"""A translator that shouts, and a real server on loopback to put it behind."""

import threading
import time
from contextlib import contextmanager

from pipeline.serving.server import listen, server_for, url_of
from pipeline.translating.records import Choice, Meaning, Result, Translation

SENSES = Meaning("Kranich", "a <i>bird", 0.1, 0.84), Meaning("Kran", "lifts things", 0.9, 0.16)
CRANE = Choice("crane", "Kran", "Kranich", SENSES, "decides")


class Shouter:
    """It records its batches, and holds each while `free` is not set."""

    sees_photos = True

    def __init__(self, languages=("en", "de")):
        self.languages, self.batches, self.free = languages, [], threading.Event()
        self.free.set()

    @property
    def photos(self):
        return [request.photo for batch in self.batches for request in batch if request.photo]

    def answer(self, requests, n=1, advance=None):
        self.batches.append(requests)
        self.free.wait()
        return [self._result(request, n) for request in requests]

    def _result(self, request, n):
        if request.text == "crash":
            raise RuntimeError("a secret")
        if request.text == "refuse":
            return Result(error="it is refused")
        if "crane" in request.text and request.photo:
            return Result("Der Kranich.", choices=(CRANE,), notes=("a <b>note</b>",))
        others = tuple(Translation(f"{self.languages[1]} {k}", 0) for k in range(1, n))
        return Result(request.text.upper().replace("&AMP;", "&amp;"), alternatives=others)


@contextmanager
def serving(app):
    with listen("127.0.0.1", 0) as listener:
        server = server_for(app)
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join(60)


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never came about")
