#!/usr/bin/env bash
# Does the main job with an installation, in a new folder: has a daemon catch a miscompile, and
# builds and runs a CMake project that links the client. With SERVER and HTTP it uses that daemon.
#   test/deploy/main_job.sh PREFIX [SERVER HTTP]
set -euo pipefail
prefix=$(realpath "$1")
work=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || kill "$daemon"; wait; rm -rf "$work"' EXIT
cd "$work"
export PATH=$prefix/bin:$PATH SHADERCACHE_LOCAL_CACHE=$work/local SHADERCACHE_SERVER=${2:-}
http=${3:-}

expect() { grep -F -- "$1" <<<"$2" || { echo "expected $1 in: $2" >&2 && exit 1; }; }

if [[ -z $SHADERCACHE_SERVER ]]; then
  exec 3< <(exec shadercached --data store --listen 127.0.0.1:0)
  daemon=$!
  read -r _ SHADERCACHE_SERVER http <&3
  SHADERCACHE_SERVER=${SHADERCACHE_SERVER#grpc=}
  http=${http#http=}
fi
shadercache doctor

cat >bands.frag <<'GLSL'
#version 450
layout(location = 0) out vec4 colour;
void main() {
  uint n = uint(gl_FragCoord.x) + 32u * uint(gl_FragCoord.y);
  colour = vec4(floor(float(n) / 41.0) / 25.0);
}
GLSL
expect '"verdict":"verified"' "$(shadercache compile bands.frag -o bands.spv --json)"
expect '"cache":"hit"' "$(shadercache compile bands.frag -o bands.spv --json)"
miscompiled=$prefix/share/shadercache/examples/record_scan.comp.spv
expect '"verdict":"fallback"' "$(shadercache compile "$miscompiled" -o record_scan.spv --json)"
expect '<title>shadercache' "$(curl -fsS --noproxy '*' "http://$http/")"

cp -r "$prefix/share/doc/shadercache/examples/vulkan" game
cmake -S game -B built -G Ninja -D CMAKE_PREFIX_PATH="$prefix" >/dev/null
expect '1 verified' "$(cmake --build built)"
played=$(built/squares built/shaders/squares.comp.spv)
expect 'shader: a new compile' "$played"
expect '0 1 4 9 16 25 36 49' "$played"
