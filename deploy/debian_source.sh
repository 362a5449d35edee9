# shellcheck shell=bash

# download_debian_source "PACKAGE..." [RELEASE]
# Puts a source package's files in the current folder, from the system's own mirror and by default of
# its own release. It needs no root, and leaves apt's state alone.
download_debian_source() {
  local state=$PWD/apt
  mkdir -p "$state/lists/partial"
  apt-get indextargets --format "deb-src \$(REPO_URI) ${2:-\$(RELEASE)} main" \
    'Created-By: Packages' 'Label: Debian' | sort -u >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
  local packages
  read -ra packages <<<"$1"
  "${apt[@]}" update && "${apt[@]}" source --download-only "${packages[@]}"
}
