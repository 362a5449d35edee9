#!/usr/bin/env bash
# Puts into FOLDER what the tests of the other platforms' layers need, unless it is there: Khronos's
# loader for Windows, since Wine's own loads no layers; and Debian's 32-bit loader and lavapipe,
# which are unpacked so that the system needs no second architecture.
#   test/support/fetch_vulkan_loaders.sh FOLDER
set -euo pipefail
# shellcheck source=deploy/debian_source.sh
source "$(dirname "$0")/../../deploy/debian_source.sh"
folder=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [[ ! -e $folder/windows-loader ]]; then
  download_debian_source vulkan-loader
  dpkg-source --no-check -x vulkan-loader_*.dsc loader
  /usr/bin/python3 loader/scripts/generate_source.py /usr/share/vulkan/registry
  mkdir include windows-loader
  ln -s /usr/include/vulkan /usr/include/vk_video include
  # Its own build wants MASM, which only unknown extensions need.
  touch include/loader_cmake_config.h
  sources=(loader/loader/*.c)
  mapfile -t sources < <(printf '%s\n' "${sources[@]}" | grep -Ev '/(asm_|loader_linux)')
  x86_64-w64-mingw32-gcc-posix -O1 -w -shared -static -I include -I loader/loader -I loader/loader/generated \
    -DAPI_NAME='"Vulkan"' -DVK_USE_PLATFORM_WIN32_KHR -DVK_ENABLE_BETA_EXTENSIONS -DWIN32_LEAN_AND_MEAN -D_WIN32_WINNT=0x0A00 \
    "${sources[@]}" loader/loader/vulkan-1.def -lcfgmgr32 -lshlwapi -o windows-loader/vulkan-1.dll
  mv windows-loader "$folder"
fi

if [[ ! -e $folder/i386 ]]; then
  mkdir -p lists/partial archives/partial
  touch status
  apt=(apt-get -qq -y -o APT::Architecture=i386 -o APT::Architectures=i386 -o "Dir::State::status=$work/status"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "Dir::Cache::archives=$work/archives"
    -o Debug::NoLocking=1)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends libvulkan1 mesa-vulkan-drivers
  for package in archives/{lib,mesa,zlib}*.deb; do
    # The system has the 32-bit runtimes, and its C library must match its program loader.
    [[ $package == */libc6_* ]] || dpkg -x "$package" i386
  done
  mv i386 "$folder"
fi
