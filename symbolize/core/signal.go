package core

import "fmt"

// The signals that dump core, and the one by which a debugger stops a process, as x86-64 and aarch64 number them.
const (
	sigQuit = 3
	sigIll  = 4
	sigTrap = 5
	sigAbrt = 6
	sigBus  = 7
	sigFPE  = 8
	sigSegv = 11
	sigStop = 19
	sigXCPU = 24
	sigXFSZ = 25
	sigSys  = 31
)

var signalNames = [...]string{
	sigQuit: "SIGQUIT", sigIll: "SIGILL", sigTrap: "SIGTRAP", sigAbrt: "SIGABRT", sigBus: "SIGBUS",
	sigFPE: "SIGFPE", sigSegv: "SIGSEGV", sigXCPU: "SIGXCPU", sigXFSZ: "SIGXFSZ", sigSys: "SIGSYS",
}

func isFault(signal int) bool { return signal == sigSegv || signal == sigBus }

// Cause says what stopped the first thread, such as "SIGSEGV at 0x18". It is empty for a process that was dumped as it ran.
func (c *Core) Cause() string {
	switch {
	case c.Signal == 0 || c.Signal == sigStop:
		return ""
	case c.Signal >= len(signalNames) || signalNames[c.Signal] == "":
		return fmt.Sprintf("signal %d", c.Signal)
	case c.Fault != nil:
		return fmt.Sprintf("%s at %s", signalNames[c.Signal], c.Fault)
	}
	return signalNames[c.Signal]
}
