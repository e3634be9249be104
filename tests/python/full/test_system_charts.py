"""The browser draws system metrics, and shows named metrics in the HParams table."""

import pytest
from board import Board
from browser import Browser
from busy_job import stand_in_driver, work
from programs import ROOT, fixture, run

SCREENSHOTS = ROOT / "target/screenshots"


@pytest.fixture(scope="module")
def board(loader, tmp_path_factory):
    log_dir = tmp_path_factory.mktemp("system")
    driver = stand_in_driver(tmp_path_factory.mktemp("driver"))
    assert work(log_dir / "job", rates=6, CUDA_VISIBLE_DEVICES="0", **driver) == []
    run(fixture("sweep"), log_dir / "sweep")
    board = Board(log_dir, loader)
    yield board
    board.stop()


@pytest.fixture(scope="module")
def page():
    page = Browser()
    SCREENSHOTS.mkdir(exist_ok=True)
    yield page
    page.driver.quit()


def test_system_charts(page, board):
    def drawn():
        paths = [it.get_dom_attribute("d") or "" for it in page.find("tf-scalar-card", "path.line")]
        return sum(path.count("L") >= 5 and "NaN" not in path for path in paths)

    for pattern, charts in [("gpu0", 5), ("machine", 6), ("process", 5)]:
        page.open(board, f"scalars&tagFilter={pattern}")
        # Each chart has a line as logged and a smoothed one.
        page.wait(lambda lines=2 * charts: drawn() >= lines, f"the {pattern} charts")
        page.driver.save_screenshot(SCREENSHOTS / f"system-{pattern}-{board.loader}.png")


def test_named_metrics_are_shown_without_a_click(page, board):
    page.open(board, "hparams")
    expected = {"#key/return", "#key/valid/loss", "#key/wins", "200.00"}
    page.wait(lambda: expected <= set(page.texts("vaadin-grid-cell-content")), "the named metrics")
    page.driver.save_screenshot(SCREENSHOTS / f"named-metrics-{board.loader}.png")
