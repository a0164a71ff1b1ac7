package indexer

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This is the running program even after an upgrade has replaced its file.
const ownExecutable = "/proc/self/exe"

func ownProgram() (string, error) { return ownExecutable, nil }

// runConfined runs a command that can read the given files and little else.
// Capabilities and Landlock rules belong to a thread and pass to its children,
// so they are set on a thread that ends with the command.
func runConfined(cmd *exec.Cmd, readable []string) error {
	// This hides the server's memory and environment from other processes of its user.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide the server's memory: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that Go discards the thread
		err := dropPrivileges()
		if err == nil {
			err = restrictFiles(readable)
		}
		if err == nil {
			err = cmd.Run()
		}
		done <- err
	}()
	return <-done
}

// dropPrivileges leaves a server that runs as root only the right to read its files.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forgo new privileges: %w", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	keep := held[0].Effective & (1 << unix.CAP_DAC_OVERRIDE)
	kept := [2]unix.CapUserData{{Effective: keep, Permitted: keep}}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// restrictFiles denies every file but the given ones and the program's own code,
// and TCP too, so far as the kernel has Landlock (Linux 5.13; 6.7 for TCP).
func restrictFiles(readable []string) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1} // all of version 1
	if version >= 3 {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= 4 {
		handled.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return fmt.Errorf("create Landlock rules: %w", errno)
	}
	defer func() { _ = unix.Close(int(rules)) }()
	for _, path := range readable {
		if err := allow(rules, path, unix.LANDLOCK_ACCESS_FS_READ_FILE); err != nil {
			return err
		}
	}
	for _, path := range ownCode() {
		// One that is missing is not needed, or the child will say so.
		_ = allow(rules, path, unix.LANDLOCK_ACCESS_FS_READ_FILE|unix.LANDLOCK_ACCESS_FS_EXECUTE)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); errno != 0 {
		return fmt.Errorf("apply Landlock rules: %w", errno)
	}
	return nil
}

func allow(rules uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	defer func() { _ = unix.Close(fd) }()
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("allow reading %s: %w", path, errno)
	}
	return nil
}

// ownCode lists the program and, if it was built with cgo, the libraries that it runs on.
func ownCode() []string {
	paths := []string{ownExecutable, "/etc/ld.so.cache"}
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		if fields, path, ok := strings.Cut(line, " /"); ok && strings.Contains(fields, " r-xp ") {
			paths = append(paths, "/"+strings.TrimSuffix(strings.TrimSpace(path), " (deleted)"))
		}
	}
	return paths
}

// limitAllocations backs watchMemory with a limit that the process cannot lift.
// It is looser, because it also counts thread stacks and heap that was given back.
func limitAllocations(limit int64) {
	hard := 2*uint64(limit) + 1<<30
	_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: hard, Max: hard}) // it fails only if the limit is lower already
}
