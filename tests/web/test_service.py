import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import numpy as np
import pytest
from PIL import Image

from detector.datasets.detections import rounded_records
from detector.detection.detector import Detector
from detector.detection.search import Search
from detector.errors import Cancelled
from detector.runtime.deadline import bind_deadline
from detector.web import uploads
from detector.web.schemas import Answer, Options
from detector.web.service import Limits, create_app
from tests import scenes
from tests.streaming import wait_until
from tests.web.helpers import running

PICTURE = scenes.scene(np.random.default_rng(11), ("target", "flag"))[0]
FORM = {"Content-Type": "multipart/form-data; boundary=B"}


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def form(content, disposition='name="image"; filename="a.png"', **fields):
    part = '--B\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    head = "".join(part.format(*each) for each in fields.items())
    head += f"--B\r\nContent-Disposition: form-data; {disposition}\r\n\r\n"
    return head.encode() + content + b"\r\n--B--\r\n"


IMAGE = png(PICTURE)


@pytest.fixture
def serve(box_model, tmp_path):
    """Starts the service, and gives a function from a request to its status and JSON."""
    box_model.save(tmp_path / "model.npz")

    def start(token=None, queue=8, seconds=600):
        app = create_app(tmp_path / "model.npz", Limits(1, 1, queue, seconds), token, jobs=1)
        place = stack.enter_context(running(app)).removeprefix("http://")

        def ask(path="/detect", body=IMAGE, **headers):
            with closing(HTTPConnection(place)) as connection:
                is_post = path.startswith("/detect")
                connection.request(
                    "POST" if is_post else "GET", path, body if is_post else None, headers
                )
                answer = connection.getresponse()
                return answer.status, json.load(answer)

        ask.place = place
        return ask

    with ExitStack() as stack:
        yield start


def test_a_body_or_a_form_gives_what_python_does(serve, box_model):
    ask, found = serve(), rounded_records(box_model.detect(PICTURE))
    expected = {
        "width": 160,
        "height": 120,
        "detections": found,
        "counts": {"target": 1, "flag": 1},
    }
    assert ask() == ask(body=form(IMAGE), **FORM) == (200, expected)
    assert Answer(**expected).model_dump(exclude_unset=True) == expected
    assert ask("/health") == (200, {"status": "ok"})
    assert ask("/model")[1]["labels"] == ["target", "flag"]


def test_parameters_work_and_are_described(serve, box_model):
    ask, options = serve(), {"threshold": 0, "min_size": 30, "max_size": 60, "region": "0,0,80,120"}
    _, answer = ask("/detect?" + "&".join(f"{key}={value}" for key, value in options.items()))
    assert answer["detections"] == rounded_records(box_model.detect(PICTURE, **options))
    assert ask("/detect?region=0,0,80,120")[1]["counts"] == {"target": 1, "flag": 0}
    assert ask(body=form(IMAGE, **options), **FORM)[1] == answer
    mixed = ask("/detect?threshold=0.5", form(IMAGE, region="0,0,80,120", min_size=""), **FORM)
    assert mixed[1]["counts"] == {"target": 1, "flag": 0}
    described = ask("/openapi.json")[1]["paths"]["/detect"]["post"]
    assert [each["name"] for each in described["parameters"]] == list(Options.model_fields)


def test_a_verdict_with_regions_and_sizes(serve):
    ask, query = serve(), "region=a%3D0,0,80,120&region=b%3D80,0,160,120&pixel_size=2mm"
    _, answer = ask(f"/detect?{query}&only=true", form(IMAGE, expect="a:target=1"), **FORM)
    assert (answer["pass"], answer["reasons"]) == (False, ["flag: 1, wanted 0"])
    assert answer["regions"] == {"a": {"target": 1, "flag": 0}, "b": {"target": 0, "flag": 1}}
    first = answer["detections"][0]
    assert answer["sizes"][first["label"]]["length_mean"] == first["length"] > 40
    assert Answer(**answer).model_dump(exclude_unset=True, by_alias=True) == answer
    assert ask("/detect?expect=flag=1&expect=target=1")[1]["pass"]
    _, blank = ask("/detect?expect=flag=0", png(np.zeros_like(PICTURE)))
    assert not blank["pass"] and "blank" in blank["reasons"][0]


def test_each_bad_request_names_its_cause(serve):
    ask, huge = serve(), png(np.zeros((1500, 1500), np.uint8))[:100]  # only its header is whole
    for (status, answer), expected, cause in [
        (ask(body=b""), 400, "empty"),
        (ask(body=b"junk"), 400, "not a JPEG"),
        (ask(body=IMAGE[:2000]), 400, "cut off"),
        (ask(body=form(IMAGE, 'name="file"; filename="a"'), **FORM), 400, "`image`"),
        (ask(body=b"junk", **FORM), 400, "multipart"),
        (ask("/detect?region=500,0,600,99"), 400, "outside"),
        (ask(body=huge), 413, "1500×1500 is past"),
        (ask("/detect?min_size=1"), 413, "enlarged"),
        (ask(body=None, **{"Content-Length": "9999999999"}), 413, "1 MB"),
        (ask(body=iter([b"x" * 300_000] * 4)), 413, "1 MB"),
        (ask("/detect?threshold=2"), 422, "between 0 and 1"),
        (ask("/detect?min_size=nan"), 422, "min_size"),
        (ask("/detect?treshold=0.5"), 422, "treshold"),
        (ask(body=form(IMAGE, treshold=0.5), **FORM), 422, "treshold"),
        (ask("/detect?threshold=0&threshold=1"), 422, "more than once"),
        (ask("/detect?threshold=0", form(IMAGE, threshold=1), **FORM), 422, "more than once"),
        (ask("/detect?region=1,2"), 422, "X1,Y1"),
        (ask("/detect?expect=bolt=1"), 422, "no label 'bolt'"),
        (ask("/detect?pixel_size=5"), 422, "its unit"),
        (ask(Origin="https://site.example"), 403, "other sites"),
    ]:
        assert status == expected and cause in answer["detail"], answer
    assert ask()[0] == 200


def test_a_token_guards_the_model_but_not_the_health_check(serve):
    ask = serve("secret")
    for path in ("/detect", "/model"):
        for wrong in ({}, {"Authorization": "Bearer secre"}, {"Authorization": "Bearer é"}):
            assert ask(path, **wrong)[0] == 401
        assert ask(path, Authorization="Bearer secret", Host="line.example")[0] == 200
    assert ask("/health")[0] == 200


def test_a_full_queue_answers_503_and_loses_none_that_it_took(serve, monkeypatch):
    ask, gate, detect = serve(queue=2), threading.Event(), Search.run
    monkeypatch.setattr(Search, "run", lambda *a, **k: gate.wait() and detect(*a, **k))
    with ThreadPoolExecutor(5) as clients:
        answers = [clients.submit(ask) for _ in range(5)]
        try:
            wait_until(lambda: sum(each.done() for each in answers) == 2)
            assert ask("/health")[0] == 200
        finally:
            gate.set()
    assert sorted(each.result()[0] for each in answers) == [200, 200, 200, 503, 503]


def test_a_search_past_the_time_limit_is_refused(serve):
    status, answer = serve(seconds=1e-9)()
    assert status == 413 and "--max-seconds" in answer["detail"]


def test_the_requests_of_clients_that_left_are_dropped(serve, monkeypatch):
    ask, detect, events = serve(queue=1), Search.run, []

    def search(self, image, *options):
        threshold = self.thresholds["flag"] if self.thresholds["flag"] in (0.25, 0.75) else None
        events.append(threshold)
        try:
            wait_until(lambda: bind_deadline(lambda given: given is None)(threshold))
        except Cancelled:
            events.append("cancelled")
            raise
        return detect(self, image)

    monkeypatch.setattr(Search, "run", search)
    with closing(HTTPConnection(ask.place)) as searched:
        searched.request("POST", "/detect?threshold=0.25", IMAGE)
        wait_until(lambda: events)
        with closing(HTTPConnection(ask.place)) as waiting:
            waiting.request("POST", "/detect?threshold=0.75", IMAGE)
            assert ask("/health")[0] == 200
            assert ask()[0] == 503
        # Its place is free again once a damaged form gets as far as being read.
        wait_until(lambda: ask(body=b"junk", **FORM)[0] == 400)
    assert ask()[0] == 200
    assert events == [0.25, "cancelled", None]


def test_a_stalled_upload_gives_up_its_place(serve, monkeypatch):
    ask = serve(queue=0)
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "UPLOAD_SECONDS", 0.05)
        assert ask(body=None, **{"Content-Length": "99"})[0] == 408
    assert ask()[0] == 200


def test_a_replaced_model_is_picked_up_and_a_damaged_one_is_not(serve, box_model, tmp_path, caplog):
    ask, path = serve(), tmp_path / "model.npz"
    renamed = Detector(box_model.model.renamed({"target": "ring", "flag": "flag"}))
    with ThreadPoolExecutor(4) as clients:
        answers = [clients.submit(ask) for _ in range(24)]
        answers[0].result()
        renamed.save(path)
    assert {sum(each.result()[1]["counts"].values()) for each in answers} == {2}
    for damage in (lambda: None, lambda: path.write_bytes(b"PK"), path.unlink):
        damage()
        assert ask()[1]["counts"] == {"ring": 1, "flag": 1}
    assert "earlier model answers" in caplog.text
    box_model.save(path)
    assert ask("/model")[1]["labels"] == ["target", "flag"]


def test_the_answer_names_the_scale_and_any_warning(serve):
    ask, double = serve(), png(PICTURE.repeat(2, axis=0).repeat(2, axis=1))
    for path in ("/detect", "/detect?scale=2"):
        _, answer = ask(path, double)
        assert (answer["scale"], answer["counts"]) == ("2", {"target": 1, "flag": 1})
    assert [ask(f"/detect?scale={each}")[0] for each in ("0", "0.1")] == [422, 413]
    _, answer = ask("/detect?expect=flag=0", png(PICTURE * 0))
    assert (answer["pass"], answer["reasons"]) == (False, [answer["warning"]])


def test_the_pixel_limit_counts_a_stretch_along_each_side(serve):
    ask = serve()
    assert ask("/detect?scale=0.1x1")[0] == 200  # ten times the pixels, not a hundred
    status, answer = ask("/detect?scale=1x100&min_size=15")  # over a hundred times as wide
    assert status == 413 and "enlarged" in answer["detail"]
