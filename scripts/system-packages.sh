#!/usr/bin/env bash
# Makes sure that the system has what lap4d needs: `system-packages.sh build` or `... test`.
# On Debian and Ubuntu it installs what is missing; elsewhere it says what to install.
set -euo pipefail

packages=(build-essential ca-certificates pkg-config libavformat-dev libswscale-dev libclang-dev
          python3 python3-pip python3-venv)
programs=(cc pkg-config python3)
if [ "${1:-build}" = test ]; then
    packages+=(ffmpeg libvulkan1 mesa-vulkan-drivers)
    programs+=(c++ ffmpeg npm)
    command -v npm >/dev/null || packages+=(npm)
    command -v chromium chromium-browser google-chrome >/dev/null || packages+=(chromium)
fi

if ! command -v cargo >/dev/null; then
    echo "Rust is missing. Install 1.95 or newer from https://rustup.rs and run this again." >&2
    exit 1
fi

if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        state=$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null || true)
        [[ "$state" == installed* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -eq 0 ] && exit 0
    as_root=()
    if [ "$(id -u)" -ne 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "Ask your administrator to run: apt-get install ${missing[*]}" >&2
            exit 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
    exit 0
fi

missing=()
for program in "${programs[@]}"; do
    command -v "$program" >/dev/null || missing+=("$program")
done
pkg-config --exists libavformat libswscale 2>/dev/null || missing+=("FFmpeg's development files")
[ ${#missing[@]} -eq 0 ] && exit 0
cat >&2 <<TEXT
Missing: ${missing[*]}
lap4d needs a C compiler, pkg-config, libclang, FFmpeg's libavformat and libswscale with their
headers, and Python 3 with pip. Its tests also need a C++ compiler, ffmpeg, npm, Chromium and
a Vulkan driver.
  macOS:   xcode-select --install; brew install ffmpeg pkgconf python
  Fedora:  dnf install gcc-c++ clang-devel ffmpeg-free ffmpeg-free-devel python3-pip mesa-vulkan-drivers
  Arch:    pacman -S base-devel clang ffmpeg python-pip vulkan-swrast
TEXT
exit 1
