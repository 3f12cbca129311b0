from kinevox.cli.console import aligned, progress_bars
from kinevox.core.waits import waiting


def test_a_table_lines_up_by_what_a_terminal_shows():
    rows = [("Camera", "Source"), ("正面", "a.mp4"), ("side\x1b", "b.mp4")]
    assert aligned(rows) == ["Camera    Source", "正面      a.mp4", r"side\x1b  b.mp4"]


def test_a_wait_has_a_bar_for_as_long_as_it_lasts():
    with progress_bars() as shown:
        with waiting("Compiling kernels", 3, 50):
            (bar,) = shown.tasks
            assert (bar.description, bar.completed, bar.total) == ("Compiling kernels", 3, 50)
        assert not shown.tasks
    with waiting("Downloading"):
        assert not shown.tasks
