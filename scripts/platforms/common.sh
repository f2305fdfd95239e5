# Sourced by the scripts that set up another system. They are given its folder, and leave a `python` to run in it.
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$project/.venv/bin
home=$(realpath -m "$1")

needs() {
    command -v "$1" > /dev/null && return
    echo "make platforms needs $1, which is not on the PATH. $2" >&2
    exit 1
}

start_afresh() {
    rm -rf "$home"
    mkdir -p "$home"
}

# install_wheels PLATFORM FOLDER. The versions are those of .venv, wherever the platform has wheels of them.
install_wheels() {
    local options=(--quiet --python "$tools/python" --python-version 3.11 --python-platform "$1" --only-binary :all:)
    "$tools/uv" pip freeze --quiet --python "$tools/python" --exclude-editable > "$home/requirements.txt"
    "$tools/uv" pip compile "${options[@]}" "$project/pyproject.toml" - --output-file "$home/requirements.txt" \
        <<< $'pytest\nhypothesis\nmpmath' > /dev/null
    "$tools/uv" pip install "${options[@]}" --link-mode copy --no-deps -r "$home/requirements.txt" --target "$2"
    realpath --relative-to "$2" "$project/src" > "$2/linkwork.pth"
}
