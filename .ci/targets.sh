# Sourced, at the workspace's root. `use_target TRIPLE` makes `cargo --target TRIPLE` work in this
# shell, also where `rustup target add` does not: it then builds the standard library, once, from
# conda-forge's rust-src.

toolchain=$(rustc --print sysroot)
rust_version=$(rustc --version | cut -d' ' -f2)
own_sysroot=$(realpath -m "${CARGO_TARGET_DIR:-target}/cross/$rust_version")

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
        cargo "$verb" --quiet --release --target "$triple" -Zbuild-std=std,panic_unwind,test \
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
    local triple=$1 verb=${2:-build} flags=
    local variable=CARGO_TARGET_$(tr a-z- A-Z_ <<<"$triple")
    if [ ! -d "$toolchain/lib/rustlib/$triple" ]; then
        [ -d "$own_sysroot/lib/rustlib/$triple/lib" ] || build_std "$triple" "$verb" || return
        flags=--sysroot=$own_sysroot
    fi
    if [[ $triple == *-linux-gnu ]]; then
        # GNU ld refuses the way in which the exports get their versions.
        flags+=" -Clink-arg=-fuse-ld=lld -Clink-arg=-B$(rustc --print target-libdir)/../bin/gcc-ld"
        export "${variable}_LINKER=${triple/-unknown/}-gcc"
    fi
    export "${variable}_RUSTFLAGS=$flags"
}
