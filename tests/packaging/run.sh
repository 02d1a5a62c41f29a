#!/usr/bin/env bash
# Usage: run.sh TEST, with the variables that CMakeLists.txt sets.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
checkout=$(dirname "$(dirname "$here")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$here/consumer" .
prefix=$scratch/moved

export LC_ALL=C
unset AUTOTUNE_WORKER AUTOTUNE_MODE AUTOTUNE_STAND_IN
for nvrtc in "$NVRTC_INCLUDE"/../lib{64,}/libnvrtc.so.1[23]; do
  [[ ! -e $nvrtc ]] || export AUTOTUNE_NVRTC=${AUTOTUNE_NVRTC:-$nvrtc}
done

fail() { echo "FAILED: $*" >&2; exit 1; }
skip() { echo "skipped: $*" >&2; exit 77; }

install_and_move() {
  cmake --install "$BUILD" --prefix "$scratch/first" >/dev/null
  mv first "$prefix"
  if grep -rIF -e "$checkout/" -e "$BUILD/" -e "$scratch/first" "$prefix"; then fail "an installed file names a path"; fi
}

# Runs a program on the stand-in driver, with an empty cache.
on_stand_in() {
  AUTOTUNE_DRIVER=$STAND_IN AUTOTUNE_CACHE=$(mktemp -d -p "$scratch")/cache.db "$@"
}

# consume PROGRAM: it must tune, which takes a worker, and get the right result.
consume() {
  [[ $(on_stand_in "$1" consumer/axpy.toml) == "autotune $VERSION: right" ]] || fail "$1 did not work"
}

# check_tree FOLDER: it holds just the files of an install, and its command tunes.
check_tree() {
  local pages=("$checkout"/docs/*)
  diff <(cd "$1" && find . ! -type d ! -path '*/third-party/*' -printf '%P\n' | sed 's/targets-.*\./targets-TYPE./' | sort) \
    <(printf '%s\n' bin/autotune{,-worker} include/autotune/{autotune.h,{arg,autotune,error,host_arguments,spec_builder}.hpp} \
      "$LIBDIR"/{libautotune.so{,."${VERSION%%.*}",."$VERSION"},pkgconfig/autotune.pc} \
      "$LIBDIR"/cmake/autotune/autotune-{config,config-version,targets,targets-TYPE}.cmake \
      share/{bash-completion/completions/autotune,zsh/site-functions/_autotune} \
      share/doc/autotune/{copyright,{README,CHANGELOG}.md} "${pages[@]/#"$checkout"/share/doc/autotune}" | sort) ||
    fail "$1 holds the wrong files"
  on_stand_in "$1/bin/autotune" tune consumer/axpy.toml --json | grep -F '"MICROS":10}' >/dev/null ||
    fail "the command in $1 did not find the winner"
}

test_find_package() {
  install_and_move
  check_tree "$prefix"
  for language in C CXX; do
    cmake -S consumer -B "$language" -DLANGUAGE="$language" -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build "$language"
    consume "$language/consumer"
  done
  # The worker that served was the moved one.
  rm "$prefix/bin/autotune-worker"
  if on_stand_in C/consumer consumer/axpy.toml 2>errors; then fail "it tuned without a worker"; fi
  grep -F "$prefix/bin/autotune-worker" errors || fail "the missing worker is not named: $(cat errors)"
}

test_pkg_config() {
  install_and_move
  export PKG_CONFIG_LIBDIR=$prefix/$LIBDIR/pkgconfig PKG_CONFIG_PATH=
  [[ $(pkg-config --modversion autotune) == "$VERSION" ]] || fail "the version is wrong"
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs autotune) -Wl,-rpath,$(pkg-config --variable=libdir autotune)"
  "$CC" -std=c99 -Wall -Wextra -Wpedantic -Werror consumer/main.c "${flags[@]}" -ldl -o in_c
  "$CXX" -std=c++17 -Wall -Wextra -Wpedantic -Werror consumer/main.cpp "${flags[@]}" -ldl -o in_cxx
  consume ./in_c
  consume ./in_cxx
}

test_fetch_content() {
  git -C "$checkout" rev-parse HEAD >/dev/null || skip "the sources are not a git checkout"
  # A repository of the files as they are now, committed or not.
  git init -q origin
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" -c --null --ignore-failed-read -T - | tar -C origin -x
  git -C origin add .
  git -C origin -c user.name=test -c user.email= -c commit.gpgsign=false commit -qm Snapshot
  # The main build has compiled these same files.
  export AUTOTUNE_REUSE=$BUILD CMAKE_CXX_COMPILER_LAUNCHER=$checkout/tests/support/reuse_object
  cmake -S consumer -B out -DLANGUAGE=C -DURL="file://$scratch/origin" -DTAG="$(git -C origin rev-parse HEAD)" \
    -DAUTOTUNE_cuda_INCLUDE="$CUDA_INCLUDE" -DAUTOTUNE_nvrtc_INCLUDE="$NVRTC_INCLUDE"
  cmake --build out --target consumer --parallel 2
  consume out/consumer

  [[ ! -e out/compile_commands.json && ! -e out/CPackConfig.cmake ]] || fail "files were left in the parent's build"
  cmake --install out --prefix "$prefix"
  [[ ! -e $prefix ]] || fail "the parent installs autotune without asking for it"
}

test_examples() {
  install_and_move
  cp -r "$checkout/examples" .
  cmake -S examples -B out -DCMAKE_PREFIX_PATH="$prefix" -DCUDAToolkit_ROOT="$CUDA_INCLUDE/.."
  cmake --build out
  cp -r out copied
  AUTOTUNE_CACHE=$scratch/cache.db "$prefix/bin/autotune" compile copied/axpy.toml --arch sm_80
  for example in axpy graph plain_c; do
    local status=0
    CUDA_VISIBLE_DEVICES='' "copied/example_$example" 2>errors || status=$?
    [[ $status == 77 && $(cat errors) == "no usable GPU: "?* ]] || fail "$example ended with $status: $(cat errors)"
  done
}

test_exports() {
  install_and_move
  {
    sed -n 's/^AUTOTUNE_API .*\b\(autotune_[a-z_]*\)(.*/\1/p' "$prefix/include/autotune/autotune.h"
    printf 'autotune::%s\n' mode_named Function::launch_in Kernel::{has_shapes,workspace_bytes} \
      Kernel::{launch_in,tune,tune_in,verify,with_tag,misses,capture_in,lookup} \
      Kernel::{arguments,report,results,save_spec,with_config,with_judge,with_reference} \
      Session::{Session,~Session,kernel,kernel_from_text,compile,on_miss,on_progress,tune_every_launch,wait}
    printf '%s for autotune::Error\n' typeinfo 'typeinfo name' vtable
  } | sort >expected
  nm -DC --defined-only "$prefix/$LIBDIR/libautotune.so" | cut -d ' ' -f 3- | sed 's/[[(].*//' | sort -u |
    diff expected - || fail "the exported symbols are not the public interface"
  if readelf -d "$prefix/$LIBDIR/libautotune.so" "$prefix"/bin/* | grep -E 'NEEDED|RPATH|RUNPATH' |
    grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux[^.]*)\.so'; then
    fail "more is needed than the C and C++ runtimes"
  fi
}

test_deb() {
  command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
  cpack --config "$BUILD/CPackConfig.cmake" -G DEB -B "$scratch"
  local deb depends
  deb=autotune_${VERSION}_$(dpkg --print-architecture).deb
  [[ $(dpkg-deb -f "$deb" Maintainer) == "The autotune project" ]] || fail "the maintainer is wrong"
  depends=$(dpkg-deb -f "$deb" Depends)
  [[ $depends == "libc6 (>= "*"), libgcc-s1 (>= "*"), libstdc++6 (>= "*")" ]] || fail "it depends on $depends"
  dpkg-deb -x "$deb" unpacked
  check_tree unpacked/usr
}

test_tarball() {
  cpack --config "$BUILD/CPackConfig.cmake" -G TGZ -B "$scratch"
  local name
  name=autotune-$VERSION-linux-$(uname -m)
  tar -xzf "$name.tar.gz"
  check_tree "$name"
}

"test_$1"
