#!/usr/bin/env bash
# Windows' Python, from conda-forge, under Wine.
source "$(dirname "$0")/common.sh"
needs wine "On Debian: sudo apt install wine wine64"
needs micromamba "It fetches Windows' Python from conda-forge; see micromamba's manual for how to install it."
needs ld "On Debian: sudo apt install binutils"
start_afresh

micromamba create --yes --quiet --no-rc --root-prefix "$home/mamba" --prefix "$home/env" --platform win-64 \
    --override-channels --channel conda-forge python=3.11
install_wheels x86_64-pc-windows-msvc "$home/env/Lib/site-packages"

# Wine is to offer no .NET or browser, and to use Microsoft's own C library, which came with Python.
cat > "$home/wine" <<'END'
#!/bin/sh
export WINEPREFIX="$(dirname "$(realpath "$0")")/prefix" WINEDEBUG=-all DISPLAY= LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="mscoree=;mshtml=;wbemprox=;winemenubuilder.exe=;winedbg.exe=;ucrtbase=n,b"
exec wine "$@"
END
chmod +x "$home/wine"
"$home/wine" winecfg -v win10

# Rust's library, and so Pydantic, takes random bytes from a DLL that Wine 8 lacks. This one forwards to the older call.
shim=$home/prefix/drive_c/windows/system32/bcryptprimitives.dll
if [ ! -e "$shim" ]; then
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$home/shim.def"
    ld -m i386pep --shared --entry 0 "$home/shim.def" -o "$shim"
fi

cat > "$home/python" <<'END'
#!/bin/sh
home=$(dirname "$(realpath "$0")")
exec "$home/wine" "$home/env/python.exe" "$@"
END
chmod +x "$home/python"
