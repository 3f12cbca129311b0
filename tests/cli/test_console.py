from kinevox.cli.console import aligned


def test_a_table_lines_up_by_what_a_terminal_shows():
    rows = [("Camera", "Source"), ("正面", "a.mp4"), ("side\x1b", "b.mp4")]
    assert aligned(rows) == ["Camera    Source", "正面      a.mp4", r"side\x1b  b.mp4"]
