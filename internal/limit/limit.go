// Package limit states every limit of size and nesting. docs/limits.md repeats
// them for users.
package limit

// Sizes are in bytes.
const (
	Payload   = 4 << 20  // a row's payload
	Result    = 4 << 20  // a row's result
	Meta      = 64 << 10 // a row's meta
	Name      = 255      // an operation, an idempotency key or an ordering key
	Error     = 2000     // a stored error
	Reply     = 16 << 20 // a reply from Paddle
	InFlight  = 32 << 20 // payloads that one route holds in memory
	Depth     = 200      // nesting of JSON and TOML
	Refs      = 1000     // references in one payload
	Workers   = 4096     // of one route
	Batch     = 100_000  // rows in one run of --once
	ScanPages = 2000     // pages that one look-up reads
)
