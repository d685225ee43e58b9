"""Commands that run until a signal stops them, each in a process of its own."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from threading import Timer
from urllib.request import urlopen

import pytest

from detector.io.video.files import open_video
from tests.cli.helpers import PROGRAM, contents, save
from tests.streaming import belt, http_camera, save_video, wait_until

pytestmark = pytest.mark.usefixtures("run")  # for its working directory


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    hear = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # in case of nohup
    with subprocess.Popen([*PROGRAM, *map(str, arguments)], **pipes, preexec_fn=hear) as process:
        watchdog = Timer(180, process.kill)  # a test that waits for a line fails, and never hangs
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    out, err = process.stdout.read(), process.stderr.read()
    return process.wait(), out, err


def test_a_stream_gives_its_crossings_at_once_and_a_verdict_at_the_end(box_model_file):
    frames = list(belt(range(60, 140, 2)))
    # A busy machine may drop the whole crossing, so another follows.
    passing = frames[:1] * 40 + frames + frames[-1:] * 100
    with http_camera(lambda: cycle(passing), rate=25) as place:
        options = ("--line", "120,0,120,58", "--expect", "target=1", "--draw", "marked")
        with started("count", box_model_file, f"http://me:secret@{place}/a", *options) as process:
            running = json.loads(process.stdout.readline())
            status, out, err = stop(process, signal.SIGINT)
    assert [(each["label"], each["direction"]) for each in running["crossings"]] == [
        ("target", "right")
    ]
    final = json.loads(out)
    assert (status, final["pass"], final["counts"]) == (0, True, {"target": 1, "flag": 0})
    [marked] = Path("marked").iterdir()
    assert final["image"] == f"http://{place}/a" and "secret" not in out + err + marked.name
    assert len(list(open_video(marked))) > 1


def test_a_watched_folder_gives_lines_and_leaves_out_its_own_pictures(box_model_file, picture):
    save(picture, "in/1.png")
    with started("detect", box_model_file, "in", "--watch", "--draw", "in/marked") as process:
        lines = [process.stdout.readline() for _ in range(2)]
        save(picture, "in/late/1.bmp")
        lines += [process.stdout.readline() for _ in range(2)]
        status, out, err = stop(process)
    assert [json.loads(each)["image"] for each in lines[::2]] == ["in/1.png", "in/late/1.bmp"]
    assert (status, out) == (0, "") and "4 objects in 2 images" in err
    assert set(contents("in/marked")) == {"1.png", "late/1.bmp.png"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("MODEL", "rtsp://me:secret@127.0.0.1/a", "a.png"), "only input"),
        (("MODEL", "rtsp://me:secret@127.0.0.1/a", "--watch"), "needs a folder"),
        (("MODEL", "rtsp://me:secret@127.0.0.1/a", "--format=coco"), "live"),
        (("rtsp://me:secret@127.0.0.1/a", "MODEL"), "model comes first"),
        (("MODEL", ".", "--watch", "--draw", "."), "holds the watched folder"),
    ],
)
def test_mistakes_with_live_input(run, box_model_file, arguments, message):
    err = run("detect", *(box_model_file if a == "MODEL" else a for a in arguments), status=1).err
    assert message in err and "secret" not in err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_closed_json_and_the_earlier_video(box_model_file, picture, number):
    save_video("a.mp4", [picture] * 1000)  # more rows than the pipe holds, so it cannot finish
    save_video("marked/a.mp4", [picture] * 2)
    earlier = contents("marked")
    with started("detect", box_model_file, "a.mp4", "--format=json", "--draw=marked") as process:
        start = process.stdout.readline() + process.stdout.readline()
        status, out, err = stop(process, number)
    assert (status, err) == (128 + number, "") and 0 < len(json.loads(start + out)) < 2000
    assert contents("marked") == earlier


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_unpacked_archive(box_files, monkeypatch, number):
    monkeypatch.setenv("TMPDIR", tempfile.mkdtemp(dir=Path.cwd()))
    archive = shutil.make_archive("set", "zip", box_files[0].parent)
    with started("train", "--boxes", archive, "-o", "model.npz", "-j1") as process:
        wait_until(lambda: list(Path().glob("tmp*/detector-*/unpacked/*/*")))
        assert stop(process, number)[0] == 128 + number
    assert not list(Path().glob("tmp*/detector-*")) and not Path("model.npz").exists()


@pytest.mark.parametrize("module", ["typer", "numpy"])
@pytest.mark.parametrize("how", ["interrupt()", "convert()", "Finalised()"])
def test_ctrl_c_during_an_import_is_quiet(module, how):
    program = f"""
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # in case the tests ignore it
def interrupt(*_): signal.raise_signal(signal.SIGINT)
def convert():
    try: interrupt()
    except BaseException: raise ImportError("as an extension module does")
class Finalised:
    __del__ = interrupt
class Finder:
    def find_spec(name, *_):
        if name == {module!r}: {how}; [time.sleep(0.01) for _ in range(6000)]
sys.meta_path.insert(0, Finder)
from detector.cli import main
main()"""
    ended = subprocess.run([sys.executable, "-c", program, "detect", "a", "b"], capture_output=True)
    assert ended.returncode == 130 and ended.stderr in (b"", b"Interrupted.\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_service_answers_and_stops_cleanly(box_model_file, picture, number):
    with started("serve", box_model_file, "--port", 0) as process:
        url = process.stderr.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        with urlopen(f"{url}/detect", save(picture, "a.png").read_bytes()) as answer:
            assert json.load(answer)["counts"] == {"target": 1, "flag": 1}
        assert stop(process, number) == (0, "", "")


def test_the_service_needs_a_token_beyond_loopback(run, monkeypatch):
    monkeypatch.delenv("DETECTOR_TOKEN", raising=False)
    assert "needs a token" in run("serve", "absent.npz", "--host", "0.0.0.0", status=1).err
    assert "A token is" in run("serve", "absent.npz", "--token", "", status=1).err
