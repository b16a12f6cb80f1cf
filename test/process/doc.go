// Package process tests what only real processes can show: several relays on one
// file, kill -9, freezes, and a machine that turns hostile.
package process
