import pytest

import vse
from tests.support.fakes import write_rows
from tests.support.server import DRIP, Response
from vse.media import addresses
from vse.media.documents import open_pages


def test_an_address_is_fetched_once_and_its_key_is_never_stored(cli, server, photo, tmp_path):
    server.pages = {
        "/v1/a.png?sig=secret": Response(302, b"", {"Location": "/b.png"}),
        "/b.png": Response(200, photo.read_bytes()),
    }
    rows = [
        {"image": f"{server.url}/{name}?sig=secret", "question": "What?"} for name in ("a.png", "a.png", "gone.png")
    ]
    printed = cli("run", write_rows(tmp_path / "t.jsonl", rows), "--out", tmp_path / "run", "--views", 2, *server.flags)
    assert (printed.status, "gone.png: its server answered HTTP 404" in printed.err) == (3, True)
    assert (
        "1 of 2 pictures cannot be shown" in cli("report", tmp_path / "run", "--out", tmp_path / "run" / "r.html").err
    )
    assert server.fetched.count("/b.png") == 1
    assert "secret" not in printed.err + "".join(each.read_text() for each in (tmp_path / "run").iterdir())
    assert open_pages([rows[0]["image"]]) == open_pages([photo])


@pytest.mark.parametrize(("page", "reason"), [(DRIP, "within 0.5 s"), (Response(200, bytes(2**21)), "over the limit")])
def test_a_slow_or_large_file_is_refused(server, monkeypatch, page, reason):
    monkeypatch.setattr(addresses, "MAX_SECONDS", 0.5 if page is DRIP else 60)
    monkeypatch.setattr(addresses, "MAX_BYTES", 2**20)
    server.pages = {"/v1/a.png": page}
    with pytest.raises(vse.InputError, match=reason):
        open_pages([f"{server.url}/a.png"])
