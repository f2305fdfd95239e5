#!/usr/bin/env bash
# Debian's Python for 64-bit Arm, under QEMU. The packages are only unpacked, so this system's own stay as they are.
source "$(dirname "$0")/common.sh"
needs apt-get "It takes QEMU and Arm's Python from Debian 12."
start_afresh

# unpack ARCHITECTURE FOLDER PACKAGE..., with all that they depend on.
unpack() {
    local state=$home/apt-$1
    local options=(-qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
        -o Acquire::Retries=3 -o Debug::NoLocking=true)
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends "${@:3}" > /dev/null
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$2"; done
    rm -r "$state"
}

unpack "$(dpkg --print-architecture)" "$home/qemu" qemu-user-static
unpack arm64 "$home/root" python3.11 libstdc++6
install_wheels aarch64-manylinux_2_28 "$home/root/usr/lib/python3/dist-packages"
# Byte code is the same everywhere, and takes ten times as long to make under emulation.
"$tools/python" -m compileall -qq -j 0 -x /tests/ "$home/root/usr/lib" || true

# Python is told that it is this script, so that those it starts are emulated too. There is no C compiler for Arm.
cat > "$home/python" <<'END'
#!/bin/sh
home=$(dirname "$(realpath "$0")")
export PYTHONHOME="$home/root/usr" PYTHONNOUSERSITE=1 CC=none
exec "$home/qemu/usr/bin/qemu-aarch64-static" -cpu neoverse-n1 -L "$home/root" -0 "$home/python" \
    "$home/root/usr/bin/python3.11" "$@"
END
chmod +x "$home/python"
