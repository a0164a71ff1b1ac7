package route

var Rates = [3]int{7, 19, 4}

func Toll(km int, _ string) int { return km * rate(km) }

func rate(km int) int { return Rates[km%3] }

//go:noinline
func Sum[T any](items []T, value func(T) int) (sum int) {
	for _, item := range items {
		sum += value(item)
	}
	return sum
}
