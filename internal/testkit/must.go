package testkit

// Must is for a step that only sets a test up. It panics on an error.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check is [Must] for a step that gives no value.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}
