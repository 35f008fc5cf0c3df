#!/usr/bin/env bash
# install.sh CLIP PROMPTS: installs the last commit from git and from its package, removes the
# sources, and runs the main job with each binary in an empty folder with an empty cache.
set -euo pipefail
clip=$1 prompts=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone --quiet . "$work/source"
(cd "$work/source" && cargo package --quiet --locked --no-verify)
package=$(ls -t "$CARGO_TARGET_DIR"/package/lap4d-*.crate | head -n 1)
bytes=$(wc -c <"$package")
echo "the package has $bytes bytes"
[ "$bytes" -lt 10000000 ]
mkdir "$work/unpacked"
tar -xf "$package" -C "$work/unpacked" --strip-components 1

cargo install --quiet --locked --root "$work/git" --git "file://$work/source" lap4d
cargo install --quiet --locked --root "$work/package" --path "$work/unpacked"
rm -rf "$work/source" "$work/unpacked"

for way in git package; do
    mkdir "$work/$way/empty"
    cd "$work/$way/empty"
    export LAP4D_CACHE="$work/$way/cache" HF_HOME="$work/$way/hub"
    ../bin/lap4d reconstruct "$clip" --prompts "$prompts" --depth builtin -o scene
    ../bin/lap4d view scene -o scene.rrd
    ../bin/lap4d info scene
done
