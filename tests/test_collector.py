import gc

from loadstone.collector import collector_paused


def test_a_pause_that_ends_while_another_begins_leaves_the_collector_on(monkeypatch):
    first, is_enabled = collector_paused(), gc.isenabled

    def interrupted():
        answer = is_enabled()
        first.__exit__()  # As another thread may, right here.
        return answer

    first.__enter__()
    monkeypatch.setattr(gc, "isenabled", interrupted)
    try:
        with collector_paused():
            pass
        assert is_enabled()
    finally:
        gc.enable()
