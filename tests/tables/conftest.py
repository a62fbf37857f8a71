import pytest

from shrinkage.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Read a table from its text or bytes, through a file whose name could pass for a pattern."""

    def read(content, **options):
        path = tmp_path / "d[1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read
