// Package install_test installs literelay as a user would, outside the checkout.
// It takes the committed tree, and the files that make dist has built.
package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shell runs a script in an empty folder, and checks that it prints each of want.
func shell(t *testing.T, script string, want ...string) {
	t.Helper()
	dist := os.Getenv("LITERELAY_TEST_DIST")
	if dist == "" {
		t.Skip("run by make test-install")
	}
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "DIST="+dist, "REPO="+filepath.Dir(dist))
	out, err := cmd.CombinedOutput()
	for _, part := range want {
		if err != nil || !strings.Contains(string(out), part) {
			t.Fatalf("%s\nwanted %q; ended with %v", out, part, err)
		}
	}
}

// tryIt follows a script that has set BIN. The demo fails unless its ledgers agree.
const tryIt = `
	"$BIN" version | grep "$(git -C "$REPO" rev-parse --short HEAD)"
	"$BIN" version
	"$BIN" demo`

const demoEnd = "nothing happened twice"

func TestTheChecksumsHoldAndTheArchiveRunsTheDemo(t *testing.T) {
	shell(t, `(cd "$DIST" && sha256sum --check SHA256SUMS)
		tar -xzf "$DIST"/literelay_*_linux_$(go env GOARCH).tar.gz
		BIN=$(echo ./literelay_*/literelay)
		go version -m "$BIN" | grep CGO_ENABLED=0`+tryIt, ".tar.gz: OK", ".deb: OK", "SQLite", demoEnd)
}

func TestTheDebianPackageRunsTheDemoAndHasASoundUnit(t *testing.T) {
	shell(t, `mkdir -p root/var/lib/dpkg/updates && touch root/var/lib/dpkg/status
		PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=log --force-not-root --force-script-chrootless --install "$DIST"/literelay_*_$(dpkg --print-architecture).deb
		BIN=$PWD/root/usr/bin/literelay
		sed "s|/usr/bin/literelay|$BIN|" root/usr/lib/systemd/system/literelay@.service >literelay@shop.service
		systemd-analyze verify ./literelay@shop.service
		systemd-analyze security --offline=true --threshold=30 ./literelay@shop.service | tail -1`+tryIt, "exposure level", demoEnd)
}

func TestAnInstallFromAGitURLRunsTheDemo(t *testing.T) {
	shell(t, `git clone -q "file://$REPO" clone && make -C clone install PREFIX="$PWD" && rm -rf clone
		BIN=bin/literelay`+tryIt, demoEnd)
}

func TestANewModuleBuildsTheREADMEsExample(t *testing.T) {
	shell(t, `git clone -q "file://$REPO" clone && mkdir app && cd app && cp ../clone/examples/quickstart/main.go .
		go mod init example.com/app
		go mod edit -replace github.com/literelay/literelay=../clone
		go mod tidy
		CGO_ENABLED=0 go run .`, "order.paid 4200")
}
