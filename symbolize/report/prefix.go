package report

import (
	"slices"
	"strings"
)

// Log prefixes go in two ways. Those of well-known shapes are taken off word by word. Any other is
// learned from what stands before the lines that every report of some format has.

// Taking off a prefix may read all of the line, or all of a learned prefix, so these keep the work linear.
const (
	maxPrefixes   = 32
	maxPrefixSize = 1024
)

// stripPrefixes takes off timestamps, pod and container names, log levels and quotation marks.
func stripPrefixes(line string) string {
	stamped := false
	for range maxPrefixes {
		line = strings.TrimLeft(line, " \t")
		word, rest := cutWord(line)
		second, afterSecond := cutWord(rest)
		switch afterTime, timed := cutTime(line); {
		case word == "", line[0] == '{', line[0] == '"', line[0] == '#':
			return line
		case strings.Trim(word, ">") == "":
			line = rest
		case line[0] == '[' && isBracketedPrefix(line):
			line, stamped = strings.TrimPrefix(line[strings.IndexByte(line, ']')+1:], ":"), true
		case second == "|": // Docker Compose
			line = afterSecond
		case timed:
			line, stamped = afterTime, true
		case isLevel(word) && (stamped || !strings.HasSuffix(word, ":")), stamped && (word == "-" || word == "|" || isTag(word)):
			line = rest
		case stamped && (isTag(second) && !strings.HasPrefix(word, "0x") || (word == "stderr" || word == "stdout") && len(second) == 1): // syslog's host, and CRI
			line = afterSecond
		default:
			return line
		}
	}
	return line
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimLeft(s, " \t")
	for i := range len(s) {
		if s[i] == ' ' || s[i] == '\t' {
			return s[:i], s[i:]
		}
	}
	return s, ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutTime cuts after a time of day among the first words, and so takes with it a date or a pod's name.
func cutTime(line string) (rest string, found bool) {
	const words = 5
	rest = line
	for range words {
		var word string
		if word, rest = cutWord(rest); strings.ContainsAny(word, `("`) || strings.HasPrefix(word, "0x") {
			break
		}
		if i := strings.IndexByte(word, ':'); i >= 1 && len(word) >= i+6 && word[i+3] == ':' && isDigit(word[i-1]) &&
			isDigit(word[i+1]) && isDigit(word[i+2]) && isDigit(word[i+4]) && isDigit(word[i+5]) {
			if zone, after := cutWord(rest); zone == "UTC" || zone == "AM" || zone == "PM" || len(zone) == 5 && strings.Trim(zone[:1], "+-") == "" {
				rest = after
			}
			if pid, after := cutWord(rest); pid != "" && strings.Trim(pid, "0123456789") == "" { // glog's thread and source line
				if source, after := cutWord(after); strings.HasSuffix(source, "]") && !strings.Contains(source, "[") {
					rest = after
				}
			}
			return rest, true
		}
	}
	return "", false
}

// isBracketedPrefix tells [pod/web-1] and [ 8864.078777] from the brackets that reports themselves begin lines with.
func isBracketedPrefix(line string) bool {
	inside, rest, closed := strings.Cut(line[1:], "]")
	switch {
	case !closed, strings.ContainsAny(inside, `"[`), strings.HasPrefix(inside, "signal "), strings.HasPrefix(inside, "0x"):
		return false
	case rest == "":
		return strings.Trim(inside, "0123456789abcdefABCDEF, ") != "" // a list of addresses, or a build ID
	}
	return strings.IndexByte(" \t[:", rest[0]) >= 0
}

func isLevel(word string) bool {
	return len(word) >= 4 && len(word) <= 9 &&
		slices.Contains([]string{"TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "CRIT", "CRITICAL", "FATAL"}, strings.TrimSuffix(word, ":"))
}

// isTag recognises syslog's app[123]: and kernel:.
func isTag(word string) bool { return strings.HasSuffix(word, "]:") || word == "kernel:" }

// A learnedPrefix is text in which any run of digits stands for any other.
type learnedPrefix string

var landmark = pattern(`goroutine \d+ .*\]:$|\*\*\* Exception \(reporting|stack backtrace:$|#0 +(?:0[xX]|<null>)|\t +[0-9a-f]+ .*\)$|(?:PID \d+ - |TID \d+:$)`)

// learnPrefix finds what stands before a landmark and also before the next line.
func learnPrefix(lines []string) learnedPrefix {
	const maxTried = 1000
	tried := 0
	for i := 0; i+1 < len(lines) && tried < maxTried; i++ {
		line := strings.TrimRight(lines[i], " \t")
		if !containsAny(line, "goroutine ", "*** Exc", "backtrace:", "#0 ", "\t ", "ID ") {
			continue
		}
		tried++
		if at := landmark().FindStringIndex(line); at != nil {
			prefix := learnedPrefix(strings.TrimSpace(line[:at[0]]))
			if next := lines[i+1]; prefix == "" || prefix.strip(next) != next {
				return prefix
			}
		}
	}
	return ""
}

func (p learnedPrefix) strip(line string) string {
	if p == "" || len(p) > maxPrefixSize {
		return line
	}
	const digits = "0123456789"
	rest, want := strings.TrimLeft(line, " \t"), string(p)
	for want != "" {
		switch {
		case rest == "":
			return line
		case isDigit(want[0]) && isDigit(rest[0]):
			want, rest = strings.TrimLeft(want, digits), strings.TrimLeft(rest, digits)
		case want[0] == ' ' && rest[0] == ' ':
			want, rest = strings.TrimLeft(want, " "), strings.TrimLeft(rest, " ")
		case want[0] == rest[0]:
			want, rest = want[1:], rest[1:]
		default:
			return line
		}
	}
	return rest
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
