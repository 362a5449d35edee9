#!/usr/bin/env bash
# Fills a folder for pack_reader_test.c, with the shadercache on the PATH.
#   make_packs.sh SHADERS FOLDER
set -euo pipefail
shadercache compile "$1" -o "$2" --verify off
shadercache pack "$1" -o "$2/plain.pack" --verify off
shadercache pack "$1" -o "$2/compressed.pack" --verify off --compress
