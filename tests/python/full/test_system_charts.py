"""The browser draws system metrics, and shows named metrics in the HParams table."""

from urllib.parse import quote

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
    def has_line(number):
        # TensorBoard leaves out the points that it takes for outliers.
        paths = page.find(f"tf-scalar-card:nth-of-type({number})", "path.line")
        paths = [path.get_dom_attribute("d") or "" for path in paths]
        return any(path.count("L") >= 2 and "NaN" not in path for path in paths)

    # Four charts, which fit in the window.
    page.open(board, "scalars&tagFilter=" + quote("cpu_percent|utilization|process/memory"))
    page.wait(lambda: all(has_line(number) for number in range(1, 5)), "the charts")
    page.driver.save_screenshot(SCREENSHOTS / f"system-{board.loader}.png")


def test_named_metrics_are_shown_without_a_click(page, board):
    page.open(board, "hparams")
    expected = {"#key/return", "#key/valid/loss", "#key/wins", "200.00"}
    page.wait(lambda: expected <= set(page.texts("vaadin-grid-cell-content")), "the named metrics")
    page.driver.save_screenshot(SCREENSHOTS / f"named-metrics-{board.loader}.png")
