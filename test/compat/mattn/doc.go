// Package mattn tests the library on a host that uses mattn/go-sqlite3. Its tests
// need cgo, and link no other SQLite.
package mattn
