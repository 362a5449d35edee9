#!/usr/bin/env bash
# Makes a .deb of what `deploy/setup.sh --with-packaging` has built, and prints its path. Unlike the
# archive, it uses the distribution's libraries.
#   deploy/debian/build.sh [FOLDER]
set -euo pipefail
here=$(realpath "$(dirname "$0")")
source=$here/../..
out=$(realpath -m "${1:-$source/build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
docs=$root/usr/share/doc/shadercache
umask 022

DESTDIR=$root cmake --install "$source/build" --prefix /usr --component Unspecified --strip >/dev/null
version=$("$source/build/bin/shadercache" --version)
architecture=$(dpkg --print-architecture)

install -D -m 644 -t "$root/lib/systemd/system" "$here/shadercached.service"
install -D -m 644 -t "$root/etc/shadercache" "$here/shadercached.toml"
install -D -m 644 "$here/lintian-overrides" "$root/usr/share/lintian/overrides/shadercache"
install -m 644 "$here/copyright" "$docs"
rm "$docs/LICENSE"
ln -sf ../../javascript/chart.js/chart.min.js "$root/usr/share/shadercache/web/chart.min.js"
"$here/manual_pages.sh" "$source/build/bin" "$root/usr/share/man"
for helper in worker optimiser front-end pipeline-builder; do
  ln -s shadercached.8.gz "$root/usr/share/man/man8/shadercache-$helper.8.gz"
done
# The archive's search paths lead to libraries that are not here.
# shellcheck disable=SC2016
patchelf --set-rpath '$ORIGIN/../lib/shadercache' "$root"/usr/bin/shadercache?*
# Only the Vulkan loader opens the layer, so it is none of the linker's business.
mkdir "$root/usr/lib/shadercache"
mv "$root/usr/lib/libVkLayer_shadercache.so" "$root/usr/lib/shadercache"
if [[ -e $root/usr/lib32 ]]; then
  mkdir "$root/usr/lib32/shadercache"
  mv "$root"/usr/lib32/*.so "$root/usr/lib32/shadercache"
fi
sed -i 's|/libVk|/shadercache/libVk|' "$root"/usr/share/vulkan/implicit_layer.d/*.json
patchelf --remove-rpath "$root"/usr/bin/shadercache "$root"/usr/lib/shadercache/*.so "$root/usr/lib/libshadercache.so.$version"
if [[ -e $source/.tools/vkd3d/libvkd3d-shader.so.1 ]]; then
  install -D -s -m 644 -t "$root/usr/lib/shadercache" "$source/.tools/vkd3d/libvkd3d-shader.so.1"
fi
maintainer=$(sed -n 's/^Maintainer: //p' "$here/control")
printf 'shadercache (%s) stable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" "$version" \
  "$maintainer" "$(date -R -r "$source/build/bin/shadercached")" | gzip -9n >"$docs/changelog.gz"

# dpkg-shlibdeps wants to be in a source package.
mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
echo "libshadercache 1 shadercache (>= $version)" >"$root/DEBIAN/shlibs"
libraries=$(cd "$work" && dpkg-shlibdeps -O -xshadercache --ignore-missing-info --warnings=0 \
  root/usr/bin/* root/usr/lib/*.so root/usr/lib/shadercache/* 2>/dev/null)
sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
  -e "s/@LIBRARIES@/${libraries#shlibs:Depends=}/" "$here/control" >"$root/DEBIAN/control"
install -m 755 "$here"/{postinst,prerm,postrm} "$root/DEBIAN"
echo /etc/shadercache/shadercached.toml >"$root/DEBIAN/conffiles"
echo activate-noawait ldconfig >"$root/DEBIAN/triggers"
(cd "$root" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)

mkdir -p "$out"
package=$out/shadercache_${version}_$architecture.deb
dpkg-deb --build --root-owner-group "$root" "$package" >/dev/null
echo "$package"
