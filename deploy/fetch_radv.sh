#!/usr/bin/env bash
# Unpacks Mesa 25's RADV into FOLDER, with the shim that lets it build pipelines for an AMD GPU on a
# machine that has none. FOLDER/env.toml then has what a target's `env` needs, but for the GPU's name.
#   deploy/fetch_radv.sh FOLDER
set -euo pipefail
# shellcheck source=deploy/debian_source.sh
source "$(dirname "$0")/debian_source.sh"
folder=$(realpath -m "$1")
! grep -qsF "\"$folder/" "$folder/env.toml" || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# shellcheck source=/dev/null
release=$(source /etc/os-release && echo "$VERSION_CODENAME")
[[ $release != bookworm ]] || release=bookworm-backports
download_debian_packages "mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1" "$release"
rm -rf "$folder"
mkdir -p "$folder"
for package in *.deb; do dpkg -x "$package" "$folder"; done

libraries=$folder/usr/lib/$(uname -m)-linux-gnu
find "$libraries" -name 'libvulkan_*' ! -name '*radeon*' -delete
cat >"$folder/env.toml" <<END
VK_DRIVER_FILES = "$(echo "$folder"/usr/share/vulkan/icd.d/radeon_icd*.json)"
LD_LIBRARY_PATH = "$libraries"
LD_PRELOAD = "$libraries/libamdgpu_noop_drm_shim.so"
DRIRC_CONFIGDIR = "$folder/usr/share/drirc.d"
END
