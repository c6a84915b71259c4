import logging
import runpy

import numba
import pytest

from enmhw import kernels


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Compiles a user's function as a new process would, and gives its answer and whether it was cached."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "gain.py").write_text("GAIN = 2")
    (tmp_path / "world.py").write_text("def scaled(x):\n    return GAIN * x")

    def call(x):
        gain = runpy.run_path(str(tmp_path / "gain.py"))["GAIN"]
        kernel = kernels.njit(runpy.run_path(str(tmp_path / "world.py"), {"GAIN": gain}, "gain")["scaled"])
        return kernel(x), bool(kernel.stats.cache_hits)

    return call


def test_each_signature_is_kept_apart_and_outside_the_sources(fresh, tmp_path):
    assert [fresh(3), fresh(0.25), fresh(3), fresh(0.25)] == [
        (6, False),
        (0.5, False),
        (6, True),
        (0.5, True),
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "gain.py", "world.py"]


def test_an_edit_to_a_neighbouring_file_replaces_the_kernel(fresh, tmp_path):
    fresh(3)
    (tmp_path / "gain.py").write_text("GAIN = 5")
    assert [fresh(3), fresh(3)] == [(15, False), (15, True)]
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_damaged_kernel_is_compiled_again(fresh, tmp_path):
    fresh(3)
    [path] = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert [fresh(3), fresh(3)] == [(6, False), (6, True)]


def test_a_cache_that_cannot_be_written_costs_only_time(fresh, tmp_path, caplog):
    (tmp_path / "cache").touch()
    with caplog.at_level(logging.INFO, "enmhw"):
        assert [fresh(3), fresh(3)] == [(6, False), (6, False)]
    assert caplog.text.count("Set NUMBA_CACHE_DIR") == 1
