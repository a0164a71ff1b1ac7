//go:build withc

package main

// static int answer(void) { return 42; }
import "C"

var answer = C.answer()
