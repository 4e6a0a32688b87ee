// Package proctest runs the project's programs and nats-server as real
// processes, for tests. They end with their test, and if it has failed it shows
// the end of each one's log.
//
//	lab := proctest.New(t)
//	lab.NATS().Start()
//	worker := lab.Start("worker")
//	lab.Run("freshet", "create", "clicks", "--label", "y", "--loss", "logistic")
//	worker.Kill()
package proctest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because it must never be reached on a
// machine that is merely busy.
const Patience = 2 * time.Minute

// A Lab is the surroundings of a test's processes. A changed copy starts
// processes in other surroundings.
type Lab struct {
	Dir     string   // where they run; removed when the test ends
	Env     []string // added to the test's own, less any FRESHET_* and NATS_*
	Wrapper []string // a command that execs them, such as `ip netns exec NAME`

	// NATSAddress is a free port that NATS_URL names, so that no program reaches
	// a NATS of the user's. Listen on it with NATS or `freshet up --listen`.
	NATSAddress string

	t testing.TB
}

// New returns a lab in which nothing runs yet.
func New(t testing.TB) *Lab {
	t.Helper()
	address := Address(t)
	return &Lab{Dir: t.TempDir(), Env: []string{"NATS_URL=nats://" + address, "FRESHET_HTTP=off"}, NATSAddress: address, t: t}
}

// With returns a lab that has more variables, each as NAME=value.
func (l *Lab) With(env ...string) *Lab {
	with := *l
	with.Env = slices.Concat(l.Env, env)
	return &with
}

// Address returns a loopback HOST:PORT that stays free while nothing listens on
// it. It lies below the ports that the system hands out, and other tests keep
// off it because this one holds its UDP twin.
func Address(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000))
		twin, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { twin.Close() })
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("found no free port on loopback")
	return ""
}

// NATS returns a nats-server with JetStream on NATSAddress, not yet started.
func (l *Lab) NATS(args ...string) *Process {
	host, port, _ := net.SplitHostPort(l.NATSAddress)
	return l.Process("nats-server", slices.Concat([]string{"-js", "-sd", "store-" + port, "-a", host, "-p", port}, args)...)
}

// Write makes a file in Dir, and returns its path.
func (l *Lab) Write(name, content string) string {
	l.t.Helper()
	path := filepath.Join(l.Dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		l.t.Fatal(err)
	}
	return path
}

// Command returns a command that is killed when ctx ends. The program is one
// that Binary knows, or else an absolute path.
func (l *Lab) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	l.t.Helper()
	if !filepath.IsAbs(program) {
		program = Binary(l.t, program)
	}
	words := slices.Concat(l.Wrapper, []string{program}, args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.SysProcAttr = l.Dir, dieWithParent()
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "FRESHET_") || strings.HasPrefix(v, "NATS_")
	}), l.Env...)
	return cmd
}

// Try runs a program to its end.
func (l *Lab) Try(program string, args ...string) (stdout, stderr string, err error) {
	l.t.Helper()
	Binary(l.t, "nats-server") // building is not part of the wait
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var out, log bytes.Buffer
	cmd := l.Command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err = cmd.Run(); ctx.Err() != nil {
		l.t.Fatalf("%s %q did not end:\n%s", program, args, tail(log.String()))
	}
	return out.String(), log.String(), err
}

// Run runs a program that must succeed, and returns its standard output.
func (l *Lab) Run(program string, args ...string) string {
	l.t.Helper()
	stdout, stderr, err := l.Try(program, args...)
	if err != nil {
		l.t.Fatalf("%s %q: %v\n%s", program, args, err, tail(stderr))
	}
	return stdout
}

// Eventually fails the test unless holds returns true within Patience.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func tail(log string) string {
	const shown = 40
	lines := strings.SplitAfter(log, "\n")
	return strings.Join(lines[max(0, len(lines)-shown):], "")
}
