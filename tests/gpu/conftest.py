import pytest

pytest.importorskip("triton", reason="Triton is for Linux only")


@pytest.fixture
def on_cpu(monkeypatch):
    """`--device cuda` then runs the very same code on the CPU."""
    monkeypatch.setattr("kinevox.gpu.device.KIND", "cpu")
