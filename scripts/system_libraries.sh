#!/bin/sh
# Install missing system packages when root with apt; otherwise name them and fail.
# Usage: system_libraries.sh PYTHON
set -eu

python=$1
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
include=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
loads() { "$python" -c "import ctypes; ctypes.CDLL('$1')" 2>/dev/null; }

missing=
command -v c++ >/dev/null || missing="$missing g++"
[ -e "$include/Python.h" ] || missing="$missing python$version-dev"
"$python" -c 'import ensurepip' 2>/dev/null || missing="$missing python$version-venv"
if [ "$(uname -m)" = x86_64 ]; then # MuJoCo renders without a screen through EGL.
    loads libEGL.so.1 || missing="$missing libegl1"
    loads libusb-1.0.so.0 || missing="$missing libusb-1.0-0" # Open3D, the benchmark's baseline.
    loads libOpenGL.so.0 || missing="$missing libopengl0"
    loads libEGL_nvidia.so.0 || loads libEGL_mesa.so.0 ||
        missing="$missing libegl-mesa0 libgl1-mesa-dri"
fi
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
else
    echo "System packages are missing. On Debian or Ubuntu, install them with:" >&2
    echo "    sudo apt-get install$missing" >&2
    exit 1
fi
