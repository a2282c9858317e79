import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

# Test processes run side by side, so each keeps to one thread. Set before torch loads.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if os.uname().sysname == "Darwin" else "lo"
for role in ("AUTHOR", "COMMITTER"):
    os.environ[f"GIT_{role}_NAME"], os.environ[f"GIT_{role}_EMAIL"] = "test", "test@example.org"

import hypothesis  # noqa: E402
import pytest  # noqa: E402

hypothesis.settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, as do all that need `everything`: fixtures are built once."""
    sharing = {item.path for item in items if "everything" in item.fixturenames}
    for item in items:
        group = "everything" if item.path in sharing else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder. A file with a neighbour named FILE.cut is cut off halfway."""

    def copyfile(self, source, outputfile):
        data = source.read()
        outputfile.write(
            data[: len(data) // 2] if os.access(f"{source.name}.cut", os.F_OK) else data
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session", autouse=True)
def mirror(tmp_path_factory):
    """The folder behind a loopback server that stands in for every download."""
    folder = tmp_path_factory.mktemp("mirror")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["VMMT_MIRROR"] = f"http://127.0.0.1:{server.server_port}"
    yield folder
    server.shutdown()


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """A finished tiny workspace with all eleven systems and two seeds."""
    from .helpers import TINY, make_workspace, run_stages

    systems = "systems=[nmt,vmmt_f,vmmt_c,model_g,imagination,gated]"
    folder = tmp_path_factory.mktemp("everything") / "workspace"
    run_stages(
        make_workspace(folder, "describe", *TINY, systems, "seeds=[1,2]", "sample.held_out=6")
    )
    return folder


@pytest.fixture
def two_threads():
    import torch

    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """An empty cache of chat models' answers."""
    monkeypatch.setattr("pipeline.engines.chat.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "answers"
