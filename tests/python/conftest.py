import pytest
from board import Board


@pytest.fixture(scope="session", params=["rust", "python"])
def loader(request):
    return request.param


@pytest.fixture
def serve(loader):
    """Starts TensorBoard on a log directory, once with each loader."""
    boards = []

    def start(log_dir):
        boards.append(Board(log_dir, loader))
        return boards[-1]

    yield start
    for board in boards:
        board.stop()
