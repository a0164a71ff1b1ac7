// Package faults holds the tests of running the service: real processes that are killed,
// starved and cut off, upkeep, and the long mixed load. They use Linux's /proc and prlimit.
package faults
