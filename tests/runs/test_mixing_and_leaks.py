"""Evidence about one picture or model is never joined to another's, and no secret goes where it should not."""

import io
import stat

import pytest
from PIL import Image

import vse
from tests.support.server import MockServer, Response
from vse.system.files import cache_path


def png(colour):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(buffer, "PNG")
    return buffer.getvalue()


def names_the_colour(image, prompt, temperature):
    return "red" if image.getpixel((4, 4))[0] > 127 else "blue"


def table_of(folder, *images):
    path = folder / "items.csv"
    path.write_text("image,question\n" + "".join(f"{image},What colour?\n" for image in images))
    return path


def all_text_in(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("headers", "second_answer"),
    [({}, "blue"), ({"Cache-Control": "no-store"}, "blue"), ({"Cache-Control": "max-age=600"}, "red")],
)
def test_an_image_is_kept_only_as_long_as_its_server_says(server, tmp_path, headers, second_answer):
    name, answers = f"/v1/{tmp_path.name}.png", []
    for colour in ("red", "blue"):
        server.pages[name] = Response(200, png(colour), headers)
        address = server.url.removesuffix("/v1") + name
        answers.append(vse.ask(address, "What colour?", model=names_the_colour, distance="exact").answer)
    assert answers == ["red", second_answer]


def test_an_old_answer_is_not_checked_against_a_new_picture(server, tmp_path):
    table, options = table_of(tmp_path, f"{server.url}/a.png"), {"model": names_the_colour, "distance": "exact"}
    server.pages["/v1/a.png"] = png("red")
    vse.run(table, tmp_path / "run", **options)
    server.pages["/v1/a.png"] = png("blue")
    with pytest.raises(vse.InputError, match="image of the item '1' has changed"):
        vse.run(table, tmp_path / "run", witness=names_the_colour, **options)


def test_two_lambdas_are_two_models(tmp_path, photo):
    def always(word):
        return lambda *_: word

    table = table_of(tmp_path, photo, photo)
    pairs = [(lambda *_: "cat", lambda *_: "dog"), (always("cat"), always("dog"))]
    for number, (first, second) in enumerate(pairs):
        vse.run(table, tmp_path / str(number), model=first, distance="exact", limit=1)
        with pytest.raises(vse.InputError, match="model"):
            vse.run(table, tmp_path / str(number), model=second, distance="exact")
        assert len(vse.run(table, tmp_path / str(number), model=first, distance="exact")) == 2


def test_a_witness_for_some_items_costs_the_others_no_score(tmp_path, photo, server, cli):
    run = tmp_path / "run"
    command = ["run", table_of(tmp_path, photo, photo, photo), "--out", run, *server.flags]
    witness = ["--witness", f"other@{server.url}"]
    cli(*command)
    cli(*command, *witness, "--limit", 1)
    assert "no --limit" in cli("export", run).err
    cli("score", run)
    assert None not in [row["uncertainty"] for row in cli("export", run).rows]
    cli(*command, *witness)
    printed = cli("export", run)
    assert ([row["method"] for row in printed.rows], printed.err) == (["cross-check"] * 3, "")


def test_keys_and_headers_go_only_to_their_own_server(photo, server, monkeypatch):
    secrets = {
        "OPENAI_API_KEY": "key-of-vision",
        "OPENAI_ORG_ID": "org-of-vision",
        "OPENAI_PROJECT_ID": "project-of-vision",
        "OPENAI_CUSTOM_HEADERS": "X-Gateway: header-of-vision",
        "VSE_WITNESS_API_KEY": "key-of-witness",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    with MockServer() as first, MockServer() as second:
        vse.ask(photo, "What?", witness=[f"a@{first.url}", f"b@{second.url}"], **server.options)
    heard = [{value for value in each.header_values if "-of-" in value} for each in (server, first, second)]
    assert heard == [
        {"Bearer key-of-vision", "org-of-vision", "project-of-vision", "header-of-vision"},
        {"Bearer key-of-witness"},
        set(),
    ]


def test_no_secret_is_stored_and_a_private_image_stays_private(tmp_path, server, cli):
    server.pages["/v1/a.png?sig=SECRET1"] = png("red")
    table, run = table_of(tmp_path, f"{server.url}/a.png?sig=SECRET1"), tmp_path / "run"
    command = ["run", table, "--out", run, "--id-column", "image", *server.flags]
    assert cli(*command, "--extra-body", '{"api_key": "SECRET2", "route": {"id": "SECRET3"}}').status == 0
    assert server.bodies[0]["api_key"] == "SECRET2"
    assert "SECRET" not in all_text_in(run) + cli("export", run).out
    copies = [cache_path("addresses"), *cache_path("addresses").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in copies} == {0o700, 0o600}
