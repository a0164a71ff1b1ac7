// Package deploy holds the files for running wherefrom, and the tests that run their commands as plain processes.
package deploy
