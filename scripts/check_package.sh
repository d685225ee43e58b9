#!/bin/sh
# Install the package outside the checkout, as a user would. Run the demo, and then try the extras.
#   wheel   from a built wheel, with the newest dependencies (OpenCV 5)
#   git     from this repository's URL, with OpenCV 4
#   oldest  from a built wheel, with each dependency at its lower bound; runs the tests too
set -eu
kind="${1:-wheel}"
project="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
server=
trap '[ -z "$server" ] || kill "$server" || :; rm -rf "$work"' EXIT
cd "$work"

case "$kind" in
wheel) : >constraints.txt ;;
git) echo "opencv-python-headless<5" >constraints.txt ;;
oldest)
    sed -n '/^dependencies/,/^test/p' "$project/pyproject.toml" |
        grep -o '[A-Za-z0-9-]*>=[0-9.]*' | sed 's/>=/==/' >constraints.txt
    ;;
*)
    echo "Usage: $0 wheel|git|oldest" >&2
    exit 2
    ;;
esac

"${PYTHON:-python3}" -m venv env
PATH="$work/env/bin:$PATH"
export DETECTOR_CACHE_DIR="$work/maps"
pip() { python -m pip --quiet --disable-pip-version-check "$@"; }

url="git+file://localhost$project" # older pips refuse a URL without a host
if [ "$kind" != git ]; then
    mkdir source
    (cd "$project" && cp -R pyproject.toml README.md LICENSE detector "$work/source")
    pip wheel --no-deps --wheel-dir dist ./source
    url="file://$(echo "$work"/dist/*.whl)"
fi
install() { pip install "$1 @ $url" --constraint constraints.txt; }

# needs EXTRA ARGUMENT...: the command fails, and names the extra.
needs() {
    extra="$1" && shift
    ! detector "$@" 2>log && grep -F "[$extra]" log || { cat log && false; }
}
# start ARGUMENT...: a server on a free port of loopback, and its address.
start() {
    : >log
    detector "$@" --port 0 >log 2>&1 &
    server=$!
    until address="$(grep -oE 'http://127[0-9.:]*(/[0-9a-f]{32})?' log)"; do
        kill -0 "$server" || { cat log && false; }
        sleep 1
    done
}
stop() {
    kill "$server"
    wait "$server"
    server=
}
# fetch PATH [FILE]: GET, or POST the file.
fetch() {
    no_proxy=127.0.0.1 python -c 'import sys, urllib.request as web
body = open(sys.argv[2], "rb").read() if sys.argv[2] else None
sys.stdout.buffer.write(web.urlopen(sys.argv[1], body, timeout=300).read())' "$address$1" "${2:-}"
}

install detector
detector demo --quiet
detector evaluate demo/faces.npz --pos demo/test/pos --neg demo/test/neg --report report.html
detector detect demo/faces.npz demo/astronaut.png --format csv | tee face.csv | grep ,face,
python -c "import importlib.resources as r; assert (r.files('detector') / 'py.typed').is_file()"
detector train --boxes face.csv --backbone fast --effort quick -o deep.npz --quiet
detector detect deep.npz demo/astronaut.png --format csv | grep ,face,
needs web teach demo/test/neg --no-browser
needs web serve demo/faces.npz

install "detector[web]"
start teach demo/test/neg --no-browser
fetch / | grep '<title>'
fetch /main.js | grep -c '^import'
stop
start serve demo/faces.npz
fetch /detect demo/astronaut.png | grep '"label":"face"'
stop

if [ "$kind" = oldest ]; then
    install "detector[test]"
    (cd "$project" && NUMBA_CACHE_DIR="$work/cache" python -m pytest -q)
fi
python -c "import cv2; print('The package works, with OpenCV', cv2.__version__)"
