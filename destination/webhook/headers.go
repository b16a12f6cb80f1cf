package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/literelay/literelay/destination/webhook/signing"
)

// rowHeaders differ from one request to the next.
var rowHeaders = [...]string{
	signing.HeaderID, signing.HeaderTimestamp, signing.HeaderSignature,
	signing.HeaderOperation, signing.HeaderOrderingKey, signing.HeaderAttempt,
}

var (
	framingHeaders = []string{"Connection", "Content-Length", "Trailer", "Transfer-Encoding", "Upgrade"}
	publicHeaders  = []string{"Accept", "Content-Type", "User-Agent"}
	headerName     = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")
)

// newTemplate returns the part of a request that is the same for every row.
func newTemplate(u *url.URL, extra map[string]string) (*http.Request, error) {
	if strings.Contains(u.RawQuery, " ") {
		return nil, errors.New("bad URL: it holds a space; write it as %20")
	}
	target := *u
	target.User = nil
	req := &http.Request{Method: http.MethodPost, URL: &target, Header: http.Header{}}
	if u.User != nil {
		password, _ := u.User.Password()
		req.SetBasicAuth(u.User.Username(), password)
	}
	for name, value := range extra {
		name, value = http.CanonicalHeaderKey(name), strings.TrimSpace(value)
		switch {
		case !headerName.MatchString(name):
			// Not shown: a whole "Name: value" may have been given as the name.
			return nil, errors.New("bad header: a name is empty or holds a space, a colon or another character that HTTP forbids")
		case strings.ContainsFunc(value, unicode.IsControl):
			return nil, fmt.Errorf("bad header: the value of %s holds a line break or another control character", name)
		case slices.Contains(rowHeaders[:], name), slices.Contains(framingHeaders, name):
			return nil, fmt.Errorf("bad header: %s is the relay's to set; remove it", name)
		case req.Header[name] != nil:
			return nil, fmt.Errorf("bad header: %s is given twice (a user in the URL counts as Authorization)", name)
		case name == "Host":
			req.Host = value
		default:
			req.Header.Set(name, value)
		}
	}
	for name, value := range map[string]string{"Content-Type": "application/json", "User-Agent": "literelay"} {
		if req.Header[name] == nil {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}

// private lists what an error page might echo of a request, in the spellings
// that servers use.
func private(u *url.URL, header http.Header, secrets []string) []string {
	out := []string{u.RequestURI(), u.RawQuery, u.User.Username()}
	for _, path := range []string{u.Path, u.EscapedPath()} {
		out = append(out, path, strings.ReplaceAll(path, "/", `\/`))
		out = append(out, strings.Split(path, "/")...)
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(value)
		out = append(out, pair, value, plain)
	}
	for name, values := range header {
		if !slices.Contains(publicHeaders, name) {
			_, token, _ := strings.Cut(values[0], " ") // as in "Bearer token"
			out = append(out, values[0], token)
		}
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		out = append(out, secret, strings.TrimPrefix(secret, "whsec_"))
	}
	for _, s := range out {
		out = append(out, url.QueryEscape(s))
	}
	slices.Sort(out)
	return slices.Compact(out)
}
