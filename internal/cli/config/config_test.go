package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
)

func load(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "literelay.toml")
	is.New(t).NoErr(os.WriteFile(path, []byte(text), 0o600))
	return Load(path, []string{"db", "workers"})
}

const route = "[[route]]\nmatch = 'a.*'\nto = 'http://127.0.0.1:1'\n"

func TestABadFileNamesItsFaultAndRepeatsNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		route + "secret = hunter":                              "line 4 is not valid TOML",
		route + "secret = 31337hunter":                         "line 4",
		route + "secret = 31337313373133731337313373133731337": "line 4",
		route + "secret = 0x31337hunter":                       "line 4",
		route + "secret = \"hunter":                            "line 4",
		route + "secret = \"\\uhunter\"":                       "single quotes",
		route + "secret = “hunter”":                            "straight quotes",
		route + "whsec_hunterhunterhunterhunterhunter= 1":      "unknown key of 36 characters",
		route + "timeout = 'hunter'":                           "route 1 (a.*): timeout must be a duration",
		route + "timeout = 90s":                                `as in "90s"`,
		route + "workers = 0":                                  "1 or more",
		route + "rate = '10/hunter'":                           `like "10/s"`,
		route + "headers = 'hunter'":                           "a table of text",
		route + "secert = 'hunter'":                            "did you mean secret?",
		route + "db = 'app.db'":                                "move it above",
		route + "command = ['x']":                              "either to or command",
		route + "dir = 'x'":                                    "does not apply",
		"[[route]]\nmatch = 'a'\ncommand = 'php hunter'":       "must be a list",
		"[[route]]\nto = 'http://hunter'":                      "needs a match",
		"[[route]]\nmatch = \"App\\Models\"":                   "single quotes",
		"[route]\nmatch = 'a'":                                 "double brackets",
		"[[routes]]\nmatch = 'a'":                              "did you mean route?",
		"[[hook]]\nmatch = 'a'":                                "hook 1 (a): it needs",
		"[[alert]]\nbacklog_age = '1h'":                        "alert 1: it needs either",
		"paddle_api_key = 'hunter'":                            "PADDLE_API_KEY",
		"db = 'a'\rworkers = 1":                                "LF or CRLF",
		"db =\u00a0'a'":                                        "no-break space",
		"db = 'caf\xe9'":                                       "save the file as UTF-8",
		"#" + strings.Repeat("x", 1<<20):                       "over the limit",
	} {
		_, err := load(t, text)
		if err == nil {
			t.Errorf("%.80q was accepted", text)
			continue
		}
		_, got, _ := strings.Cut(err.Error(), "literelay.toml")
		if !strings.Contains(got, want) || strings.Contains(got, "hunt") || strings.Contains(got, "31337") {
			t.Errorf("%.80q: want %q, got %v", text, want, got)
		}
	}
}

func TestDurationsTakeUnitsOrSeconds(t *testing.T) {
	is := is.New(t)
	for value, want := range map[any]time.Duration{
		"90s": 90 * time.Second, "7d": 168 * time.Hour, "1h30m": 90 * time.Minute, "60": time.Minute, int64(2): 2 * time.Second, 0.25: 250 * time.Millisecond, "0": 0,
	} {
		var d Duration
		is.NoErr(Assign(&d, value))
		is.Equal(time.Duration(d), want)
	}
	for _, value := range []any{"", "-1", "-5m", "soon", "NaN", "1e99", "999999999d", "99999999999999", true} {
		if Assign(new(Duration), value) == nil {
			t.Errorf("%v was accepted", value)
		}
	}
}

func TestARoutesNumbersAreRead(t *testing.T) {
	is := is.New(t)
	f, err := load(t, route+"rate = '10/s'\nbackoff_base = 0\n"+route+"rate = 30\n"+route+"rate = '5/15m'")
	is.NoErr(err)
	is.Equal(f.Routes[0].Rate, Rate{10, Period(time.Second)})
	is.Equal(f.Routes[0].BackoffBase, Backoff(1)) // not 0, the library's default
	is.Equal(f.Routes[1].Rate, Rate{N: 30})
	is.Equal(f.Routes[1].BackoffBase, Backoff(0))
	is.Equal(f.Routes[2].Rate, Rate{5, Period(15 * time.Minute)})
}

func TestVariablesAreExpandedOnceAndOnlySecretsAreSecret(t *testing.T) {
	is := is.New(t)
	t.Setenv("HOST", "shop.example")
	t.Setenv("SIGNER", "${HOST}")
	f, err := load(t, "[[route]]\nmatch = 'a'\nto = 'https://${HOST}/$HOST/$${HOST}'\nsecret = '${SIGNER}'\nca_file = 'ca.pem'")
	is.NoErr(err)
	target, err := f.Resolve(f.Routes[0].Target)
	is.NoErr(err)
	is.Equal(target.To, "https://shop.example/$HOST/${HOST}")
	is.Equal(target.Secrets, []string{"${HOST}"})
	is.Equal(target.CAFile, filepath.Join(filepath.Dir(f.Path), "ca.pem"))
	names, secrets := f.Variables()
	is.Equal(names, []string{"HOST", "SIGNER"})
	is.Equal(secrets, []string{"${HOST}"})
	_, err = Expand("${HOST:-other}")
	is.True(err != nil)
}
