#!/usr/bin/env bash
# Builds libvkd3d-shader 1.14, which translates DXIL, into FOLDER. Debian packages no such version,
# but the source of Debian 13's Wine has it. It is LGPL, so it is a shared library.
# If VKD3D_SOURCE names an unpacked release or a checkout of vkd3d, that is built instead.
#   [VKD3D_SOURCE=TREE] deploy/build_vkd3d.sh FOLDER
set -euo pipefail
# shellcheck source=deploy/debian_source.sh
source "$(dirname "$0")/debian_source.sh"
folder=$(realpath -m "$1")
tree=${VKD3D_SOURCE:+$(realpath -e "$VKD3D_SOURCE")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [[ -n $tree ]]; then
  if [[ ! -e $tree/configure.ac || ! -d $tree/libs/vkd3d-shader ]]; then
    echo "VKD3D_SOURCE must name vkd3d's source, and $tree is not that" >&2
    exit 1
  fi
  cp -a "$tree/." .
  [[ -x configure ]] || ./autogen.sh
  ./configure --disable-tests --disable-static WIDL=x86_64-w64-mingw32-widl CFLAGS=-O1 \
    CPPFLAGS=-DVKD3D_SHADER_UNSUPPORTED_DXIL
  make -j "$(nproc)"
  mkdir -p "$folder"
  cp AUTHORS COPYING .libs/libvkd3d-shader.so.1 "$folder"
  exit
fi

download_debian_source wine trixie
tar -xf wine_*.orig.tar.* --wildcards --strip-components=1 '*/libs/vkd3d' '*/include'
vkd3d=$work/libs/vkd3d
shader=$vkd3d/libs/vkd3d-shader

mkdir made
cd made
cp "$vkd3d/config.h" .
printf '#define HAVE_%s 1\n' ATOMIC_EXCHANGE_N BUILTIN_ADD_OVERFLOW BUILTIN_CLZ GETTID PTHREAD_H \
  SYNC_ADD_AND_FETCH SYNC_BOOL_COMPARE_AND_SWAP >>config.h
echo 'const char *const vkd3d_dbg_env_name = "VKD3D_SHADER_DEBUG";' >debug_name.c
for header in d3dcommon msxml oaidl objidl objidlbase ocidl oleidl propidl servprov unknwn urlmon wtypes; do
  x86_64-w64-mingw32-widl -h --nostdinc -I ../include -o "$header.h" "../include/$header.idl"
done
for grammar in hlsl preproc; do
  bison -d -o "$grammar.tab.c" "$shader/$grammar.y"
  flex -o "$grammar.yy.c" "$shader/$grammar.l"
done
printf '%s\0' "$shader"/*.c "$vkd3d"/libs/vkd3d-common/{debug,error,memory}.c ./*.c |
  xargs -0 -n 1 -P "$(nproc)" env CCACHE_BASEDIR="$work" ccache gcc -c -O1 -w -fPIC -fvisibility=hidden -fno-strict-aliasing \
    -D_GNU_SOURCE -DWINE_UNIX_LIB -DLIBVKD3D_SHADER_SOURCE -DVKD3D_SHADER_UNSUPPORTED_DXIL \
    -I . -I "$vkd3d/include" -I "$vkd3d/include/private" -I "$shader" -I ../include

# With the usual name and symbol version, so that it can stand in for the system's.
echo 'VKD3D_1_0 { global: vkd3d_shader_*; local: *; };' >exports.map
gcc -shared -Wl,-z,defs,-soname,libvkd3d-shader.so.1,--version-script=exports.map ./*.o -lm \
  -o libvkd3d-shader.so.1
mkdir -p "$folder"
cp "$vkd3d"/{AUTHORS,COPYING} libvkd3d-shader.so.1 "$folder"
