#!/bin/sh
# Run the tests on Windows's Python, under Wine. Arguments go to pytest. See docs/platforms.md.
# Needs micromamba, uv, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
set -eu
cd "$(dirname "$0")/.."
home=${POSTERIORI_PLATFORMS:-$PWD/.venv/platforms}/windows
version=$(cat .python-version)
packages=$home/python/Lib/site-packages
# Microsoft's C library, which comes with this Python, has functions that NumPy needs and Wine's lacks.
export WINEPREFIX="$home/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winedbg.exe="
unset PYTHONPATH

if [ ! -e "$home/ready" ]; then
    [ -d "$home/python" ] || micromamba create --quiet --yes --prefix "$home/python" \
        --platform win-64 --channel conda-forge "python=$version"
    WINEDLLOVERRIDES="mscoree,mshtml=" wine winecfg -v win10
    # Wine 8 lacks WMI's queries, CopyFile2, and the source of random numbers that Rust's libraries use.
    echo "import _winapi, sys; sys.modules['_wmi'] = None; del _winapi.CopyFile2" > "$packages/sitecustomize.py"
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$home/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 -o "$home/python/bcryptprimitives.dll" "$home/random.def"
    touch "$home/ready"
fi
uv pip install --quiet --python-platform x86_64-pc-windows-msvc --python-version "$version" \
    --target "$packages" --requirements pyproject.toml --extra test
echo "Z:$PWD/src" > "$packages/posteriori.pth"

# Wine's Python cannot use a terminal or a file of Linux for its streams, but it can use a pipe.
exec bash -o pipefail -c ': | wine "$@" 2>&1 | cat' - "$home/python/python.exe" -m pytest "$@"
