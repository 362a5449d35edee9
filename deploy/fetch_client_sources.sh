#!/usr/bin/env bash
# Unpacks into FOLDER the sources of the libraries that the client links statically. Debian's own
# archives of Abseil, nghttp2 and protobuf cannot go into a shared library, and OpenSSL alone would
# be larger than the whole client. They come from Debian 13 on any host,
# so that there is one set to test.
#   deploy/fetch_client_sources.sh FOLDER
set -euo pipefail
# shellcheck source=deploy/debian_source.sh
source "$(dirname "$0")/debian_source.sh"
folder=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

boringssl=android-platform-external-boringssl
download_debian_source "abseil nghttp2 protobuf $boringssl" trixie
# unpack PACKAGE NAME
unpack() {
  dpkg-source --no-check --no-copy -x "$1"_*.dsc "$2" >/dev/null 2>&1
  rm -rf "${folder:?}/$2"
  mv "$2" "$folder"
}
mkdir -p "$folder"
unpack abseil abseil
unpack nghttp2 nghttp2
unpack protobuf protobuf
unpack "$boringssl" boringssl
touch "$folder/complete"
