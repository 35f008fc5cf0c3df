#!/usr/bin/env bash
# Installs the last commit from git and from its package, removes the sources, and runs the main
# jobs with each binary in an empty folder with an empty cache.
set -euo pipefail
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
    ../bin/lap4d demo -o demo
    ../bin/lap4d phantom --frames 24 -o clip
    ../bin/lap4d reconstruct clip/frames --prompts clip/prompts.json --depth builtin -o scene
    ../bin/lap4d view scene -o scene.rrd
    ../bin/lap4d motion clip/frames --shaft-diameter 5 -o study
    exec {output}< <(exec ../bin/lap4d serve scene --no-open)
    server=$!
    read -r address <&"$output"
    page=$(curl --silent --fail "$address") || true
    kill "$server"
    grep --quiet '<title>lap4d' <<<"$page"
    echo "installed from $way: demo, reconstruct, motion and serve ran"
done
