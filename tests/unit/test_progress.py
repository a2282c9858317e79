"""The lines that stand in for a progress bar in a log."""

from types import SimpleNamespace

from pipeline.support import progress


def test_a_slow_start_does_not_count_in_the_time_left(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    now = 0
    with progress.meter("translating", 301) as advance:
        for seconds, sentences in ((600, 1), (60, 100), (60, 200)):
            now += seconds
            advance(sentences)
    assert capsys.readouterr().err.splitlines() == [
        "translating: 1 of 301",
        "translating: 101 of 301, about 2 min left",
        "translating: 301 of 301",
    ]
