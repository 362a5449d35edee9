#!/usr/bin/env bash
# Installs what is missing on Debian 12 or 13 and builds into build/. Safe to run again.
#   deploy/setup.sh [--with-tests|cluster|packaging|lint|radv|windows|32-bit|sanitizers]...
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  build-essential ccache cmake dpkg-dev ninja-build pkg-config
  directx-headers-dev glslang-dev glslang-tools libabsl-dev libcli11-dev libcpp-httplib-dev
  libcurl4-openssl-dev libgrpc++-dev libgrpc-dev libhiredis-dev libmimalloc-dev libpng-dev
  libjs-chart.js libnghttp2-dev libprotobuf-dev libpugixml-dev librocksdb-dev libseccomp-dev libspdlog-dev
  libssl-dev libtomlplusplus-dev libvkd3d-dev libvulkan-dev libvulkan-volk-dev libxxhash-dev libzstd-dev
  mesa-vulkan-drivers nlohmann-json3-dev prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc
  python3 spirv-headers spirv-tools zlib1g-dev
  bison flex mingw-w64-tools xz-utils # These four build the newer vkd3d.
)
# The build needs none of these, so they are installed while it runs.
later_packages=(glslc)
targets=(client shadercached shadercache_pack example_shaders)
configure=()
with_cluster=false
with_tests=false
with_lint=false
with_windows=false
with_32_bit=false
with_radv=false
for argument in "$@"; do
  case $argument in
    --with-tests)
      packages+=(libgmock-dev libgtest-dev librapidcheck-dev libxcb1-dev)
      later_packages+=(
        jq python3-grpcio python3-protobuf redis-server vulkan-tools vulkan-validationlayers xvfb
        chromium chromium-driver curl dpkg-dev fonts-dejavu-core help2man lintian openssl python3-selenium
        hyperfine iproute2 patchelf procps systemd unzip wine wine64 zsh
      )
      with_tests=true
      targets=(all)
      with_cluster=true
      with_radv=true
      with_windows=true
      with_32_bit=true
      configure+=(-DSHADERCACHE_TESTS=ON)
      ;;
    --with-cluster)
      with_cluster=true
      ;;
    --with-packaging)
      packages+=(dpkg-dev help2man patchelf)
      with_32_bit=true
      ;;
    --with-lint)
      later_packages+=(clang-format-19 clang-tidy-22 flake8 git mypy node-chart.js shellcheck)
      with_lint=true
      configure+=(-DSHADERCACHE_WERROR=ON)
      ;;
    --with-radv)
      with_radv=true
      ;;
    --with-windows)
      with_windows=true
      ;;
    --with-32-bit)
      with_32_bit=true
      ;;
    --with-sanitizers)
      packages+=(clang-19 libclang-rt-19-dev llvm-19)
      ;;
    *)
      echo "usage: $0 [--with-tests|cluster|packaging|lint|radv|windows|32-bit|sanitizers]..." >&2
      exit 2
      ;;
  esac
done
if [[ $with_windows == true ]]; then
  packages+=(clang-19 g++-mingw-w64-x86-64-posix lld-19 nasm python3)
  configure+=(-DSHADERCACHE_WINDOWS=ON)
fi
if [[ $with_32_bit == true && $(uname -m) == x86_64 ]]; then
  packages+=(g++-multilib)
  configure+=(-DSHADERCACHE_LAYER_32=ON)
fi

install_packages() {
  (($# > 0)) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so install the likes of these yourself: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda FOLDER COST PACKAGE...: into .tools/FOLDER, or says what going without costs.
from_conda() {
  local prefix=$PWD/.tools/$1
  [[ ! -e $prefix/complete ]] || return 0
  echo "Installing ${*:3} into .tools"
  rm -rf "$prefix"
  if micromamba create -q -y -p "$prefix" -c conda-forge "${@:3}"; then
    touch "$prefix/complete"
  else
    rm -rf "$prefix"
    echo "That needs micromamba and conda-forge; going on $2" >&2
  fi
}

# Debian 12 lacks these, or has them without newer features.
install_from_conda() {
  if command -v micromamba >/dev/null; then
    from_conda conda "with Debian's lavapipe and SPIRV-Tools" mesa-lavapipe spirv-tools grpcurl
    from_conda glslc "with only the built-in glslang for GLSL" shaderc
  fi
  [[ $with_cluster == false ]] || from_conda cluster "without a cluster to try" seaweedfs valkey-server
  [[ $with_lint == false ]] || from_conda lint "without these linters" biome docker-compose typescript
}

# Unpacked and not installed, since the package would start a server for the whole network.
unpack_prometheus() {
  [[ $with_tests == true && ! -e .tools/prometheus ]] && command -v apt-get >/dev/null || return 0
  echo "Unpacking Prometheus into .tools"
  (cd build && apt-get download -qq prometheus 2>/dev/null)
  mkdir -p .tools
  dpkg -x build/prometheus_*.deb .tools/prometheus
  rm build/prometheus_*.deb
}

# Debian 12's vkd3d translates DXBC only. Everything but DXIL's translation runs without this.
build_newer_vkd3d() {
  [[ ! -e .tools/vkd3d/libvkd3d-shader.so.1 ]] || return 0
  ! pkg-config --atleast-version=1.14 libvkd3d-shader || return 0
  echo "Building vkd3d 1.14 into .tools"
  deploy/build_vkd3d.sh .tools/vkd3d >build/vkd3d.log 2>&1 && return 0
  echo "That failed, as build/vkd3d.log tells. DXIL needs vkd3d 1.14 or later, built with DXIL:" \
    "going on without, so DXIL is served but not translated or smoke-tested" >&2
}

fetch_client_sources() {
  local folder=$PWD/.tools/client-sources
  if ! cmp -s deploy/fetch_client_sources.sh "$folder/made-by"; then
    echo "Unpacking the client's libraries into .tools"
    if ! deploy/fetch_client_sources.sh "$folder" >build/client-sources.log 2>&1; then
      echo "That failed, as build/client-sources.log tells:" \
        "going on with a client that links the system's shared libraries" >&2
      folder=
    fi
  fi
  configure+=("-DSHADERCACHE_CLIENT_SOURCES=$folder")
}

steps=()
in_background() {
  "$@" &
  steps+=($!)
}

# A failed step fails the script, but only once the others have ended.
finish_steps() {
  local status=$? step
  for step in "${steps[@]}"; do wait "$step" || status=$?; done
  exit "$status"
}

# These all use apt's lists, so they take turns.
install_the_rest() {
  install_packages "${later_packages[@]}"
  unpack_prometheus
  [[ $with_tests == false ]] || test/support/fetch_vulkan_loaders.sh .tools >build/vulkan-loaders.log 2>&1
  [[ $with_radv == false ]] || deploy/fetch_radv.sh .tools/radv >build/radv.log 2>&1
}

mkdir -p build
trap finish_steps EXIT
in_background install_from_conda
install_packages "${packages[@]}"
fetch_client_sources
cmake --preset default "${configure[@]}" >build/configure.log
in_background install_the_rest
in_background build_newer_vkd3d
cmake --build --preset default --parallel "$(nproc)" --target "${targets[@]}"
