#!/bin/sh
# Lint the JavaScript with Biome. The first run installs it, with $CONDA if that is set, or npm.
cd "$(dirname "$0")/.." || exit
version=2.4.10
prefix="$PWD/.biome/$version"
biome="$prefix/bin/biome"

if [ ! -x "$biome" ] && [ -n "${CONDA:-}" ]; then
  "$CONDA" create --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge "biome=$version"
fi
if [ ! -x "$biome" ] && command -v npm >/dev/null; then
  npm install --global --silent --prefix "$prefix" "@biomejs/biome@$version"
fi
if [ -x "$biome" ]; then
  exec "$biome" lint --error-on-warnings
fi
echo "The JavaScript was not linted: Biome could not be installed. It needs conda or npm." >&2
[ -z "${CI:-}" ]
