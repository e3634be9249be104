"""Each dashboard draws the gallery example's data. Screenshots go to target/screenshots."""

import numpy as np
import pytest
from board import Board
from browser import Browser
from programs import ROOT, example, run

SCREENSHOTS = ROOT / "target/screenshots"


@pytest.fixture(scope="module")
def board(loader, tmp_path_factory):
    log_dir = tmp_path_factory.mktemp("gallery")
    run(example("gallery"), log_dir)
    board = Board(log_dir, loader)
    yield board
    board.stop()


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser, board, request):
    """The dashboard that the test is named after."""
    dashboard = request.function.__name__.removeprefix("test_")
    browser.open(board, dashboard)
    yield browser
    SCREENSHOTS.mkdir(exist_ok=True)
    browser.driver.save_screenshot(SCREENSHOTS / f"{dashboard}-{board.loader}.png")


def colourful(pixels):
    """How many pixels are far from grey, as data is and the page around it is not."""
    return int((np.ptp(pixels, axis=1) > 60).sum())


def near(pixels, colour):
    return int((abs(pixels - colour).max(axis=1) < 40).sum())


def await_paths(page, selectors, count, points):
    """Waits for that many SVG paths of at least that many points."""

    def drawn():
        paths = [path.get_dom_attribute("d") or "" for path in page.find(*selectors)]
        return sum(path.count("L") + 1 >= points and "NaN" not in path for path in paths)

    page.wait(lambda: drawn() >= count, f"{count} of {selectors}")


def await_texts(page, selectors, expected):
    page.wait(lambda: set(expected) <= set(page.texts(*selectors)), f"{expected} in {selectors}")


def test_timeseries(page):
    page.wait(lambda: len(page.find("tb-histogram g.histogram")) == 2 * 21, "the histograms")
    page.driver.execute_script("arguments[0].scrollIntoView()", page.find("scalar-card")[0])
    page.wait(lambda: colourful(page.pixels("scalar-card canvas")) > 300, "a curve")


def test_scalars(page):
    # Two losses in two runs, each as logged and smoothed.
    await_paths(page, ["tf-scalar-card", "path.line"], count=8, points=101)


def test_custom_scalars(page):
    await_paths(page, ["tf-custom-scalar-multi-line-chart-card", "path.line"], count=4, points=101)
    await_paths(page, ["tf-custom-scalar-margin-chart-card", "path.area"], count=2, points=202)


def test_images(page):
    def widths():
        return sorted(page.properties("naturalWidth", "tf-image-loader", "img"))

    page.wait(lambda: widths() == [96, 96, 4 * 96 + 3 * 2], "the picture, the video and the grid")
    page.wait(lambda: near(page.pixels("tf-image-loader", "img"), [255, 140, 25]) > 300, "the ball")


def test_audio(page):
    page.wait(lambda: page.properties("duration", "audio") == [2], "two seconds of sound")


def test_graphs(page):
    def nodes():
        return {node.get_dom_attribute("data-name") for node in page.find("g.node")}

    page.wait(lambda: nodes() == {"tokens", "embed", "attend", "residual", "logits"}, "the nodes")
    page.wait(lambda: len(page.find("g.edge")) == 5, "the edges")


def test_distributions(page):
    await_paths(page, ["vz-distribution-chart", "path.area"], count=2 * 8, points=2 * 21)


def test_histograms(page):
    await_paths(page, ["vz-histogram-timeseries", "path.outline"], count=2 * 21, points=30)


def test_text(page):
    await_texts(page, ["tf-markdown-view", "strong"], ["converged"])
    await_texts(page, ["tf-markdown-view", "td"], ["prompt", "2 * 3 * 4", "<b>24</b>"])
    await_texts(page, ["tf-markdown-view", "pre"], ["def __init__(self):\n    return x*y*z"])


def test_pr_curves(page):
    await_paths(page, ["tf-pr-curve-card", "path.line"], count=2, points=100)


def test_hparams(page):
    cells = ["fast", "adam", "0.050000", "slow", "sgd", "0.010000", "loss/train"]
    await_texts(page, ["vaadin-grid-cell-content"], cells)


def test_mesh(page):
    page.wait(lambda: colourful(page.pixels("tf-mesh-loader", "canvas")) > 3000, "the torus")


def test_projector(page):
    def shows_each_cluster():
        pixels = page.pixels("iframe")
        pixels = pixels[np.ptp(pixels, axis=1) > 60]
        return np.bincount(pixels.argmax(axis=1), minlength=3).min() > 1000

    page.wait(shows_each_cluster, "red, green and blue sprites")
