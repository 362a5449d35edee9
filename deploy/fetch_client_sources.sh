#!/usr/bin/env bash
# Unpacks into FOLDER the sources of the libraries that the client links statically. Debian's own
# archives cannot go into a shared library or a Windows build, and OpenSSL alone would be larger than
# the whole client. They come from Debian 13 on any host, so that there is one set to test.
#   deploy/fetch_client_sources.sh FOLDER
set -euo pipefail
# shellcheck source=deploy/debian_source.sh
source "$(dirname "$0")/debian_source.sh"
script=$(realpath "$0")
folder=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

boringssl=android-platform-external-boringssl
download_debian_source "abseil nghttp2 protobuf zlib libzstd $boringssl" trixie
# unpack PACKAGE NAME
unpack() {
  dpkg-source --no-check --no-copy -x "$1"_*.dsc "$2" >/dev/null 2>&1
  rm -rf "${folder:?}/$2"
  mv "$2" "$folder"
}
mkdir -p "$folder"
unpack abseil abseil
# Debian adds these flags for other processors, and the linker for Windows does not know them.
sed -i '/--push-state/d' "$folder/abseil/absl/copts/AbseilConfigureCopts.cmake"
unpack nghttp2 nghttp2
unpack protobuf protobuf
unpack zlib zlib
unpack libzstd zstd
unpack "$boringssl" boringssl

# Games use structures that are newer than Debian 12's headers.
download_debian_packages libvulkan-dev trixie
dpkg -x libvulkan-dev_*.deb vulkan
rm -rf "$folder/vulkan"
mv vulkan/usr "$folder/vulkan"
cp "$script" "$folder/made-by"
