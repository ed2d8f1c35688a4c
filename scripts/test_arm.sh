#!/bin/sh
# Run the kernels' tests on 64-bit Arm Linux, under QEMU. Arguments go to pytest. See docs/platforms.md.
# Needs micromamba, uv, and Debian's qemu-user and libc6-arm64-cross.
set -eu
cd "$(dirname "$0")/.."
home=${POSTERIORI_PLATFORMS:-$PWD/.venv/platforms}/arm
version=${PYTHON_VERSION:-3.15}
export PYTHONPATH="$PWD/src"

[ -d "$home/python" ] || micromamba create --quiet --yes --prefix "$home/python" \
    --platform linux-aarch64 --channel conda-forge "python=$version"
uv pip install --quiet --python-platform aarch64-manylinux_2_28 --python-version "$version" \
    --target "$home/python/lib/python$version/site-packages" --requirements pyproject.toml hypothesis pytest

# Python takes this wrapper for its own executable, so the processes that it starts are emulated too.
python=$home/python/bin/emulated
cat > "$python" <<EOF
#!/bin/sh
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$python" "$home/python/bin/python$version" "\$@"
EOF
chmod +x "$python"
export QEMU_CPU="${QEMU_CPU:-neoverse-n1}"
exec "$python" -m pytest tests/test_kernels.py "$@"
