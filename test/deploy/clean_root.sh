#!/usr/bin/env bash
# Follows the README's two commands in a new Debian, as a user with sudo, to find install steps
# that a used machine hides. It tries the last commit, and leaves the system in FOLDER, to look into.
# It needs root and debootstrap, and takes as long as a first build with its tests.
#   test/deploy/clean_root.sh FOLDER [bookworm|trixie]
set -euo pipefail
if (($# < 1 || $# > 2)) || [[ -e $1 ]]; then
  echo "usage: $0 FOLDER [bookworm|trixie], where FOLDER does not exist yet" >&2
  exit 2
fi
root=$(realpath "$1")

debootstrap --variant=minbase --include=ca-certificates,git,netbase,sudo "${2:-bookworm}" "$root" >/dev/null
# What Debian's installer would have made.
printf '127.0.0.1 localhost %s\n::1 localhost\n' "$(hostname)" >"$root/etc/hosts"
chmod 1777 "$root/dev/shm"
chroot "$root" useradd --create-home --shell /bin/bash newcomer
echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/newcomer"
# The servers that get installed must not start on the host's network.
install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$root/usr/sbin/policy-rc.d"
git -C "$(dirname "$0")" bundle create -q "$root/tmp/shadercache.bundle" HEAD

# Not chroot, in which Linux gives no user namespaces: Chromium and the full-disk tests need them.
# The mounts are this shell's own, and end with it.
cd "$root"
unshare --mount bash -es <<'EOF'
mount --bind . .
cd "$PWD"
mount -t proc proc proc
mount -t devpts -o ptmxmode=666 devpts dev/pts
pivot_root . .
umount --lazy .
cd /
runuser --login newcomer --command '
  git -c advice.detachedHead=false clone -q /tmp/shadercache.bundle shadercache &&
  cd shadercache && deploy/quickstart.sh && test/run.sh' </dev/null
EOF
