#!/usr/bin/env bash
# This system's Python, with the project's own dependencies at their floors. All else is the newest that fits them.
source "$(dirname "$0")/common.sh"
start_afresh

"$tools/uv" venv --quiet --python "$tools/python" "$home/env"
options=(--quiet --python "$home/env/bin/python")
"$tools/uv" pip compile "${options[@]}" "$project/pyproject.toml" --extra={control,dask,gym,lab,mp4} \
    --only-binary :all: --resolution lowest-direct --no-deps --no-annotate --no-header | tee "$home/floors.txt"
"$tools/uv" pip install "${options[@]}" --link-mode copy --only-binary heyoka --constraints "$home/floors.txt" \
    --editable "$project[test]"

cat > "$home/python" <<'END'
#!/bin/sh
exec "$(dirname "$(realpath "$0")")/env/bin/python" "$@"
END
chmod +x "$home/python"
