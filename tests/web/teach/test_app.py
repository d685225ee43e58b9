import io

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from detector.teaching.session import Session
from detector.web.teach import views
from detector.web.teach.app import make_app

BOX = {"x": 1, "y": 2, "width": 30, "height": 20, "label": "nut"}


class Client:
    def __init__(self, folder):
        self.http = TestClient(make_app(Session(folder)), "http://127.0.0.1")
        self._folder = self.http.get("/api/folder").json()["id"]

    def ask(self, path, image="0.png", **body):
        query = {"image": image, "folder": self._folder}
        return self.http.request("POST" if body else "GET", f"/api/{path}", params=query, **body)


def test_only_the_page_and_the_folders_images_are_served(photos, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "outside.png")
    client = Client(photos.folder)
    client.ask("marks", json={"add": [BOX]})
    assert client.ask("picture").headers["content-type"] == "image/jpeg"
    for name in ("../outside.png", str(tmp_path / "outside.png"), "detector-marks.json"):
        assert "There is no image" in client.ask("picture", name).json()["detail"]
    for path in ("/app.py", "/..%2Fapp.py", "/0.png", "/docs"):
        assert client.http.get(path).status_code == 404
    assert client.http.get("/?name=../app.py").status_code == 404


def test_other_sites_and_the_tabs_of_other_folders_change_nothing(photos):
    client, edit = Client(photos.folder), {"add": [BOX]}
    for headers in ({"Origin": "https://site.example"}, {"Host": "site.example"}):
        assert client.ask("marks", json=edit, headers=headers).status_code == 403
    assert client.http.post("/api/marks?image=0.png&folder=other", json=edit).status_code == 409
    assert client.ask("marks").json()["boxes"] == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"json": {"add": [BOX | {"width": 0}]}}, 422),
        ({"json": {"add": [BOX | {"x": "left"}]}}, 422),
        ({"json": {"add": [BOX, BOX | {"x": 5000}]}}, 400),
        ({"json": {"boxes": [BOX]}}, 422),
        ({"content": b"\xff{"}, 422),
        ({"content": b" " * (9 << 20)}, 413),
    ],
)
def test_a_bad_edit_is_refused_whole(photos, body, status):
    client = Client(photos.folder)
    assert client.ask("marks", **body).status_code == status
    assert client.ask("marks").json()["boxes"] == []


def test_a_save_that_fails_is_no_refusal_so_that_the_page_sends_it_again(photos):
    client = Client(photos.folder)
    (photos.folder / "detector-marks.json").write_text("{")
    assert client.ask("marks", json={"add": [BOX]}).status_code == 503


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
    assert list(side.size) == client.ask("marks", "side.jpg").json()["size"] == [20, 40]
    assert (deep.format, deep.size, deep.mode) == ("JPEG", (40, 20), "L")


def test_the_picture_has_the_pixel_range_of_the_settings(tmp_path):
    Image.fromarray(np.full((20, 40), 29500, np.uint16)).save(tmp_path / "deep.tif")
    session = Session(tmp_path, pixel_range="29000,31000")
    assert Image.open(io.BytesIO(views.picture(session, "deep.tif", False))).getpixel((5, 5)) == 64
