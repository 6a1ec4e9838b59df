"""Handing over a report from the explorer."""

from pathlib import Path

from driver import explore

import dtcore


async def test_a_report_by_its_format_or_its_ending():
    async with explore("titanic", max_depth=2) as user:
        await user.press("g E")
        await user.fill(format="html")
        await user.press("enter")
        assert "titanic_tree.html" in user["status"]
        await user.press("E")
        await user.fill(path="short.html", depth="1")
        await user.press("enter")
    model = dtcore.grow("titanic", max_depth=2)
    assert Path("titanic_tree.html").read_bytes() == model.export("html").encode()
    assert Path("short.html").read_bytes() == model.export("html", max_depth=1).encode()
