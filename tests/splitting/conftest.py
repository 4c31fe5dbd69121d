import pytest


@pytest.fixture
def thread_sanitizer(monkeypatch):
    """Returns the flags under which `aotc run` fails on any race."""
    monkeypatch.setenv("CC", "gcc -fsanitize=thread")
    monkeypatch.setenv("CXX", "g++ -fsanitize=thread")
    monkeypatch.setenv("TSAN_OPTIONS", "halt_on_error=1")
    # The sanitizer's memory map does not allow for much randomization of addresses.
    return ["--runner", "setarch -R"]
