import io
import shlex

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from detector.teaching.session import Session
from detector.web.teach import views
from detector.web.teach.app import make_app

BOX = {"x": 1, "y": 2, "width": 30, "height": 20, "label": "id"}


class Client:
    def __init__(self, folder):
        self.app = make_app(Session(folder), "secret")
        self.http = TestClient(self.app, "http://127.0.0.1/secret")
        self.ask("labels/add", json={"id": "id", "name": "nut"})

    def ask(self, path, image="0.png", **body):
        method = "POST" if body else "GET"
        return self.http.request(method, f"/api/{path}", params={"image": image}, **body)

    def edit(self, edit, **more):
        return self.ask(
            "marks", json={"photo": self.ask("marks").json()["photo"], "edit": edit}, **more
        )


def test_only_the_page_and_the_folders_images_are_served(photos, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "outside.png")
    client = Client(photos.folder)
    assert client.edit({"add": {"a": BOX}}).status_code == 200
    assert client.ask("picture").headers["content-type"] == "image/jpeg"
    for name in ("../outside.png", str(tmp_path / "outside.png"), "detector-marks.json"):
        assert "There is no image" in client.ask("picture", name).json()["detail"]
    for path in ("/app.py", "/..%2Fapp.py", "/0.png", "/docs"):
        assert client.http.get(path).status_code == 404
    assert client.http.get("/?name=../app.py").status_code == 404


def test_other_sites_change_nothing(photos):
    client = Client(photos.folder)
    for headers in ({"Origin": "https://site.example"}, {"Host": "site.example"}):
        assert client.edit({"add": {"a": BOX}}, headers=headers).status_code == 403
    assert client.ask("marks").json()["boxes"] == {}


def test_nothing_is_served_without_the_secret_and_a_ticket_gives_it_once(photos):
    app = Client(photos.folder).app
    http = TestClient(app, "http://127.0.0.1")
    for start in ("", "/secre", "/secrets", "/%FF", "/other/secret"):
        for path in ("/", "/main.js", "/api/folder", "/api/picture?image=0.png"):
            assert http.get(start + path).status_code == 403
        assert http.post(f"{start}/api/train", json={}).status_code == 403
    assert http.get(f"/{app.ticket}").url.path == http.get("/secret").url.path == "/secret/"
    assert http.get(f"/{app.ticket}").status_code == 403


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ({"add": {"a": BOX | {"width": 0}}}, 422),
        ({"add": {"a": BOX | {"x": "left"}}}, 422),
        ({"add": {"a": BOX, "b": BOX | {"x": 5000}}}, 400),
        ({"add": {"a": BOX, "b": BOX | {"label": "unknown"}}}, 400),
        ({"boxes": {"a": BOX}}, 422),
        ({"add": {" " * (9 << 20): BOX}}, 413),
    ],
)
def test_a_bad_edit_is_refused_whole(photos, edit, status):
    client = Client(photos.folder)
    assert client.edit(edit).status_code == status
    assert client.ask("marks", content=b"\xff{").status_code == 422
    assert client.ask("marks").json()["boxes"] == {}


def test_a_save_that_fails_is_no_refusal_so_that_the_page_sends_it_again(photos):
    client = Client(photos.folder)
    body = {"photo": client.ask("marks").json()["photo"], "edit": {"add": {"a": BOX}}}
    (photos.folder / "detector-marks.json").write_text("{")
    assert client.ask("marks", json=body).status_code == 503


def test_the_command_to_train_again_has_the_users_options(photos, tmp_path):
    session = photos.open(marks=(marks := tmp_path / "my marks.json"))
    words = shlex.split(views.status(session, None)["files"]["train"])
    places = ["--boxes", str(marks), "--images", str(photos.folder)]
    assert words[:8] == ["detector", "train", *places, "--features=hog", "--rotation=0"]


def test_the_picture_is_what_the_detector_sees(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    Image.new("RGB", (40, 20)).save(tmp_path / "side.jpg", exif=exif)
    Image.fromarray(np.full((20, 40), 32768, np.uint16)).save(tmp_path / "deep.tif")
    client = Client(tmp_path)
    side, deep = (
        Image.open(io.BytesIO(client.ask("picture", name).content))
        for name in ("side.jpg", "deep.tif")
    )
    assert list(side.size) == client.ask("marks", "side.jpg").json()["photo"]["size"] == [20, 40]
    assert (deep.format, deep.size, deep.mode) == ("JPEG", (40, 20), "L")


def test_the_picture_has_the_pixel_range_of_the_settings(tmp_path):
    Image.fromarray(np.full((20, 40), 29500, np.uint16)).save(tmp_path / "deep.tif")
    session = Session(tmp_path, pixel_range="29000,31000")
    assert Image.open(io.BytesIO(views.picture(session, "deep.tif", False))).getpixel((5, 5)) == 64
