#!/bin/sh
# Checks requests and the fake Paddle's replies against Paddle's OpenAPI file. Needs Node.js and npm.
set -eu

if [ $# -ne 1 ] || [ ! -f "$1" ]; then
	echo "usage: $0 SPEC, where SPEC is openapi.yaml from github.com/PaddleHQ/paddle-openapi" >&2
	exit 2
fi
spec=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
cd "$(dirname "$0")/../.."

if [ ! -x .tools/prism/node_modules/.bin/prism ]; then
	npm install --prefix .tools/prism --no-package-lock --no-audit --no-fund --ignore-scripts \
		--loglevel=error @stoplight/prism-cli@5.16
fi
PADDLE_SPEC=$spec exec go test -count=1 -v ./test/conformance
