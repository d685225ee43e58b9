#!/bin/sh
# Install the package outside the checkout, as a user would, and run the demo there.
#   wheel   from a built wheel, with the newest dependencies (OpenCV 5)
#   git     from this repository's URL, with OpenCV 4
#   oldest  from a built wheel, with each dependency at its lower bound; runs the tests too
set -eu
project="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
"${PYTHON:-python3}" -m venv env
PATH="$work/env/bin:$PATH"
pip() { python -m pip --quiet --disable-pip-version-check "$@"; }

build_wheel() {
    mkdir source
    (cd "$project" && cp -R pyproject.toml README.md LICENSE detector "$work/source")
    pip wheel --no-deps --wheel-dir dist ./source
    rm -rf source
}

case "${1:-wheel}" in
wheel)
    build_wheel
    pip install dist/*.whl
    ;;
git)
    pip install "git+file://$project" "opencv-python-headless<5"
    ;;
oldest)
    build_wheel
    sed -n '/^dependencies/,/^test/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' "$project/pyproject.toml" >oldest.txt
    pip install "$(echo dist/*.whl)[test]" --constraint oldest.txt
    (cd "$project" && NUMBA_CACHE_DIR="$work/cache" python -m pytest -q)
    ;;
*)
    echo "Usage: $0 wheel|git|oldest" >&2
    exit 2
    ;;
esac

detector demo --quiet
detector evaluate demo/faces.npz --pos demo/test/pos --neg demo/test/neg --report report.html
detector detect demo/faces.npz demo/astronaut.png --format csv | grep ,face,
python -c "import importlib.resources as r; assert (r.files('detector') / 'py.typed').is_file()"
python -c "import cv2; print('The package works, with OpenCV', cv2.__version__)"
