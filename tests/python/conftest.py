import autotune
import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOTUNE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AUTOTUNE_SANITIZER", "none")
    monkeypatch.delenv("AUTOTUNE_MODE", raising=False)


@pytest.fixture
def session(own_cache):
    with autotune.Session() as opened:
        yield opened
