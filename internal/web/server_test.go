package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func (s *shop) listen(addr, token, database string) *Server {
	s.t.Helper()
	server, err := Listen(addr, s.Outbox, Config{Token: token})
	s.must(err)
	s.t.Cleanup(func() { server.Close() })
	s.must(server.Publish(database))
	return server
}

func emptyDatabase(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "app [1].db")
	is.New(t).NoErr(os.WriteFile(path, nil, 0o644))
	return path
}

// sideFiles returns the mode and content of each file beside a database.
func sideFiles(t *testing.T, database string) map[string]os.FileMode {
	is, found := is.New(t), map[string]os.FileMode{}
	entries, err := os.ReadDir(filepath.Dir(database))
	is.NoErr(err)
	for _, entry := range entries {
		info, err := entry.Info()
		is.NoErr(err)
		if entry.Name() == filepath.Base(database) {
			continue
		}
		var data []byte
		if info.Size() > 0 {
			data, err = os.ReadFile(filepath.Join(filepath.Dir(database), entry.Name()))
			is.NoErr(err)
		}
		found[entry.Name()+" "+string(data)] = info.Mode()
	}
	return found
}

func TestAPublishedLinkLogsInUntilTheServerCloses(t *testing.T) {
	is, database := is.New(t), emptyDatabase(t)
	server := newShop(t).listen(AnyPort, "", database)
	link, ok := Published(database)
	is.True(ok && link == server.Link() && !strings.Contains(server.URL(), "token"))
	for file, mode := range sideFiles(t, database) {
		is.True(!strings.Contains(file, "token") || mode == 0o600 || runtime.GOOS == "windows")
	}
	jar, _ := cookiejar.New(nil)
	response, err := (&http.Client{Jar: jar}).Get(link)
	is.NoErr(err)
	response.Body.Close()
	is.Equal(response.StatusCode, 200)
	is.Equal(response.Request.URL.String(), server.URL())

	is.NoErr(server.Close())
	_, ok = Published(database)
	is.True(!ok)
	is.Equal(len(sideFiles(t, database)), 0)
}

func TestTheOwnersTokenIsNeitherWrittenNorPrinted(t *testing.T) {
	is, database := is.New(t), emptyDatabase(t)
	server := newShop(t).listen(AnyPort, token, database)
	link, _ := Published(database)
	is.Equal(link, server.URL())
	is.True(!strings.Contains(fmt.Sprint(sideFiles(t, database)), token))
}

func TestTheLinkOfAKilledProcessIsNotGivenAndItsFilesAreSwept(t *testing.T) {
	if database := os.Getenv("PUBLISH_BESIDE"); database != "" {
		fmt.Println(newShop(t).listen(AnyPort, "", database).Link())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	is, database := is.New(t), emptyDatabase(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PUBLISH_BESIDE="+database, "TMPDIR="+t.TempDir())
	_, err := child.StdinPipe()
	is.NoErr(err)
	out, err := child.StdoutPipe()
	is.NoErr(err)
	is.NoErr(child.Start())
	printed, err := bufio.NewReader(out).ReadString('\n')
	is.NoErr(err)

	s := newShop(t)
	is.NoErr(s.listen(AnyPort, "", database).Close()) // a second relay comes and goes
	link, _ := Published(database)
	is.Equal(link+"\n", printed)

	is.NoErr(child.Process.Kill())
	_ = child.Wait()
	_, ok := Published(database)
	is.True(!ok)
	is.NoErr(s.listen(AnyPort, "", database).Close())
	is.Equal(len(sideFiles(t, database)), 0)
}
