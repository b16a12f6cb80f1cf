#!/usr/bin/env bash
# Builds the archives, the Debian packages and their checksums in dist/.
# Usage: packaging/dist.sh VERSION LDFLAGS OS/ARCH... (make dist gives them). Needs zip and dpkg-deb.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

version=${1#v}
ldflags=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

# deb FOLDER ARCHITECTURE packs the binary and the docs in FOLDER.
deb() {
	local root=$work/deb-$2
	install -D -m 755 "$1/literelay" "$root/usr/bin/literelay"
	install -D -m 644 packaging/literelay@.service "$root/usr/lib/systemd/system/literelay@.service"
	install -D -m 644 LICENSE "$root/usr/share/doc/literelay/copyright"
	cp -R "$1/README.md" "$1/CHANGELOG.md" "$1/docs" "$root/usr/share/doc/literelay/"
	install -d "$root/etc/literelay" "$root/DEBIAN"
	install -m 755 packaging/postinst packaging/prerm "$root/DEBIAN/"
	sed -e "s/@VERSION@/$version/" -e "s/@ARCH@/$2/" packaging/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/literelay_${version}_$2.deb"
}

for target in "${@:3}"; do
	os=${target%/*} arch=${target#*/}
	name=literelay_${version}_${os}_$arch
	echo "building $name"
	mkdir "$work/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=${arch%v7} GOARM=7 go build -trimpath -ldflags "$ldflags" -o "$work/$name/" .
	cp -R README.md LICENSE CHANGELOG.md docs "$work/$name/"
	if [ "$os" = windows ]; then
		(cd "$work" && zip -qr - "$name") >"dist/$name.zip"
	else
		tar -C "$work" -czf "dist/$name.tar.gz" "$name"
	fi
	if [ "$os" = linux ]; then
		deb "$work/$name" "${arch/armv7/armhf}"
	fi
done
(cd dist && sha256sum literelay_* >SHA256SUMS)
