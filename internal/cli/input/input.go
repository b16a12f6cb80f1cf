// Package input reads text files as editors save them.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text drops a byte order mark and decodes UTF-16 that has one. Bytes that are
// not UTF-8 pass as they are, so that they are refused and not replaced.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Open opens a file for reading, or standard input for "-".
func Open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	}
	return file, err
}

// File returns the [Text] of what [Open] opens, if it has at most so many bytes.
func File(path string, most int) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Text(file), int64(most)+1))
	if len(text) > most {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, most)
	}
	return text, err
}

// UnknownKey returns the error for a key that is not known, with the nearest that is.
func UnknownKey(key string, known []string) error {
	distance := func(s string) int {
		if key != "" && strings.Contains(s, key) {
			return 1
		}
		return levenshtein.ComputeDistance(s, strings.ToLower(key[:min(len(key), 64)]))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Errorf("unknown key %.64q; did you mean %s?", key, nearest)
	}
	return fmt.Errorf("unknown key %.64q; the nearest is %s, of %s", key, nearest, strings.Join(known, ", "))
}
