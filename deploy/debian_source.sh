# shellcheck shell=bash
# These put packages' files in the current folder, from the system's own mirror and by default of its
# own release. They need no root, and leave apt's state alone.

# download_debian_source "PACKAGE..." [RELEASE]
download_debian_source() { with_own_apt deb-src "${2:-}" "source --download-only $1"; }

# download_debian_packages "PACKAGE..." [RELEASE]
download_debian_packages() { with_own_apt deb "${2:-}" "download $1"; }

with_own_apt() {
  local state=$PWD/apt
  mkdir -p "$state/lists/partial"
  apt-get indextargets --format "$1 \$(REPO_URI) ${2:-\$(RELEASE)} main" \
    'Created-By: Packages' 'Label: Debian' | sort -u >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache=
    -o Dir::Cache::srcpkgcache=)
  local words
  read -ra words <<<"$3"
  "${apt[@]}" update && "${apt[@]}" "${words[@]}"
}
