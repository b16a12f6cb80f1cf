//go:build !unix

package main

import "log"

func main() { log.Fatal("torture needs Unix signals") }
