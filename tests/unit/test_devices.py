"""How a process is set up: its threads, its memory, and its choice among made-up GPUs."""

import os
import subprocess
import sys

import pytest
import torch

from pipeline.ops import distributed
from pipeline.ops.precision import choose_device, computing_in, usable_gpus
from pipeline.support.errors import InputError
from pipeline.support.threads import CHOICES, WAITING, set_waiting

from ..helpers import CPU, ROOT

PASCAL, AMPERE, ADA, HOPPER, BLACKWELL = (6, 1), (8, 6), (8, 9), (9, 0), (12, 0)


@pytest.fixture
def machine(monkeypatch):
    def install(*cards, targets="sm_75 sm_80 sm_90"):
        monkeypatch.delenv("LOCAL_RANK", raising=False)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        for name, function in {
            "is_available": lambda: bool(cards),
            "device_count": lambda: len(cards),
            "current_device": lambda: 0,
            "get_arch_list": targets.split,
            "get_device_capability": cards.__getitem__,
            "get_device_name": lambda card: "Old Card",
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)

    return install


@pytest.mark.parametrize(
    ("targets", "usable"),
    [
        ("sm_75 sm_80 sm_90", [1, 2, 3]),
        ("sm_89", [2]),
        ("sm_60 compute_90", [0, 3, 4]),
        ("sm_90a compute_90a", [3]),
        ("sm_120", [4]),
    ],
)
def test_a_card_is_usable_if_torch_holds_code_that_runs_on_it(machine, targets, usable):
    machine(PASCAL, AMPERE, ADA, HOPPER, BLACKWELL, targets=targets)
    assert usable_gpus() == usable


def test_auto_passes_over_unsupported_cards(machine, monkeypatch):
    machine(PASCAL, AMPERE, PASCAL, HOPPER)
    assert choose_device("auto") == torch.device("cuda", 1)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert choose_device("auto") == torch.device("cuda", 3)


def test_with_no_supported_card_auto_says_so_and_cuda_is_refused(machine, capsys):
    machine(PASCAL)
    assert choose_device("auto") == CPU
    assert "not for the Old Card (sm_61); using the CPU" in capsys.readouterr().err
    with pytest.raises(InputError, match="built for sm_75, sm_80, sm_90, not for the Old Card"):
        choose_device("cuda")
    machine()
    assert (choose_device("auto"), capsys.readouterr().err) == (CPU, "")
    with pytest.raises(InputError, match="finds no GPU"):
        choose_device("cuda")


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_more_processes_than_gpus_are_refused(machine, monkeypatch, name):
    machine(AMPERE, PASCAL, AMPERE)
    monkeypatch.setattr(distributed, "open_device", choose_device)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert distributed.join(name).type == "cuda"
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(InputError, match=r"training\.processes is 3, .* can use 2"):
        distributed.join(name)
    assert distributed.join("cpu") == CPU


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cudnns_attention_is_off_while_computing_on_a_gpu():
    with computing_in("fp32", torch.device("cuda")):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.mem_efficient_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    "own", [{}, {"OMP_WAIT_POLICY": "active"}, {"GOMP_SPINCOUNT": "7"}, {"KMP_BLOCKTIME": "9"}]
)
def test_the_users_own_way_of_waiting_wins(monkeypatch, own):
    monkeypatch.setattr(os, "environ", dict(own))
    set_waiting()
    assert os.environ == (own or WAITING)


@pytest.mark.skipif(sys.platform != "linux", reason="asks libgomp")
def test_a_fresh_process_takes_our_spin_count_and_needs_no_name_for_huge_pages():
    program = (
        "import mmap; vars(mmap).pop('MADV_HUGEPAGE', None);"
        "from pipeline.ops.precision import open_device; open_device('cpu')"
    )
    environment = {name: value for name, value in os.environ.items() if name not in CHOICES}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=ROOT,
        env=environment | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert f"GOMP_SPINCOUNT = '{WAITING['GOMP_SPINCOUNT']}'" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="asks libgomp")
def test_an_idle_team_outnumbers_the_cpus_only_while_the_machine_is_crowded():
    program = """
import os, queue, time
from pipeline.support import threads
from pipeline.ops.precision import open_device, torch

def count():
    return len(list(threads.TASKS.iterdir()))

assert len(threads._seconds_in_line()) == count()
answers = queue.Queue()
threads._is_crowded = answers.get
torch.set_num_threads(2)
open_device("cpu")
calm = count()
for crowded, threads_expected in ((True, calm + os.cpu_count() + 1), (False, calm)):
    answers.put(crowded)
    while count() != threads_expected:
        time.sleep(0.01)
assert torch.get_num_threads() == 2
"""
    environment = {name: value for name, value in os.environ.items() if name not in CHOICES}
    subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=environment, timeout=300, check=True
    )
