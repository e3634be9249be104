"""The Graphs dashboard draws an exported model, and its boxes open."""

import pytest
from board import Board
from browser import Browser
from programs import ROOT, fixture, run

OPEN = """arguments[0].querySelector(".nodeshape")
    .dispatchEvent(new MouseEvent("dblclick", { bubbles: true }))"""


@pytest.fixture
def page(tmp_path):
    run(fixture("onnx"), tmp_path, ROOT / "tests/onnx/models/branches.onnx")
    board, browser = Board(tmp_path, "rust"), Browser()
    browser.open(board, "graphs")
    yield browser
    browser.driver.quit()
    board.stop()


def test_a_subgraph_opens_and_edges_have_shapes(page):
    def node(name):
        return page.wait(lambda: page.find(f'g.node[data-name="{name}"]'), name)[0]

    for box in ["cond__0", "cond__0/else_branch"]:
        page.driver.execute_script(OPEN, node(box))
    node("cond__0/else_branch/tanh")
    page.wait(lambda: "1×1×6×6" in page.texts("g.edge"), "the shape of the input")
