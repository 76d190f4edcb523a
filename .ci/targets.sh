# shellcheck shell=bash
# Sourced, at the workspace's root. `use_target TRIPLE` makes `cargo --target TRIPLE` work in this
# shell. Where `rustup target add` fails, it builds the standard library, once, from conda-forge's
# rust-src.

toolchain=$(rustc --print sysroot)
rust_version=$(rustc --version | cut -d' ' -f2)
target_dir=$(realpath -m "${CARGO_TARGET_DIR:-target}")
own_sysroot=$target_dir/cross/$rust_version

# build_std TRIPLE build|check: `check` leaves metadata alone, which is all that clippy needs.
build_std() {
    local triple=$1 verb=$2 source=$own_sysroot/source/lib/rustlib/src/rust/library scratch
    [ -d "$source" ] ||
        micromamba create --yes --quiet --no-deps --prefix "$own_sysroot/source" \
            --override-channels --channel conda-forge "rust-src=$rust_version" || return
    scratch=$(mktemp -d)
    mkdir "$scratch/src" "$scratch/lib"
    touch "$scratch/src/lib.rs"
    printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$scratch/Cargo.toml"
    echo "Building the standard library for $triple" >&2
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source RUSTFLAGS=-Cembed-bitcode=yes \
        cargo "$verb" --quiet --release --target "$triple" -Zbuild-std=std,panic_unwind \
        --manifest-path "$scratch/Cargo.toml" --target-dir "$scratch/target" || return
    find "$scratch/target/$triple" \( -name '*.rlib' -o -name '*.rmeta' \) ! -name 'libempty*' \
        -exec cp -t "$scratch/lib" {} +
    if [[ $triple == *-windows-gnu ]]; then
        for part in rsbegin rsend; do
            RUSTC_BOOTSTRAP=1 rustc --target "$triple" --emit=obj -O --cap-lints=allow \
                "$source/rtstartup/$part.rs" -o "$scratch/lib/$part.o" || return
        done
    fi
    mkdir -p "$own_sysroot/lib/rustlib/$triple"
    mv "$scratch/lib" "$own_sysroot/lib/rustlib/$triple/lib"
    rm -r "$scratch"
}

# use_target TRIPLE [check]
use_target() {
    local triple=$1 verb=${2:-build} flags='' variable
    variable=CARGO_TARGET_$(tr '[:lower:]-' '[:upper:]_' <<<"$triple")
    [ -d "$toolchain/lib/rustlib/$triple" ] || [ -d "$own_sysroot/lib/rustlib/$triple/lib" ] ||
        rustup target add "$triple" || build_std "$triple" "$verb" || return
    [ -d "$toolchain/lib/rustlib/$triple" ] || flags=--sysroot=$own_sysroot
    [[ $triple != *-linux-gnu ]] || export "${variable}_LINKER=${triple/-unknown/}-gcc"
    # The others are left to GNU ld, so that both ways of linking are tested.
    if [[ $triple == i686-*-linux-gnu ]]; then
        flags+=" -Clink-arg=-fuse-ld=lld -Clink-arg=-B$(rustc --print target-libdir)/../bin/gcc-ld"
    fi
    export "${variable}_RUSTFLAGS=$flags"
}
