#!/bin/sh
# Installs the Node recipe's libraries into examples/node/node_modules, which git ignores.
set -eu
cd "$(dirname "$0")/../../examples/node"
npm install --no-audit --no-fund
