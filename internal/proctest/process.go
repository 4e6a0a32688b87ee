package proctest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Process is a program that can be started, stopped and started again. One
// log has the standard output and error of all its runs.
type Process struct {
	Name string

	t       testing.TB
	command func() *exec.Cmd
	log     *os.File
	cmd     *exec.Cmd
	ended   chan struct{}
	err     error // of the last run, once ended is closed
}

// Process returns a program that is not yet started.
func (l *Lab) Process(program string, args ...string) *Process {
	l.t.Helper()
	name := filepath.Base(program)
	log, err := os.CreateTemp(l.Dir, name+"-*.log")
	if err != nil {
		l.t.Fatal(err)
	}
	p := &Process{Name: name, t: l.t, log: log, ended: make(chan struct{})}
	p.command = func() *exec.Cmd { return l.Command(context.Background(), program, args...) }
	close(p.ended)
	l.t.Cleanup(func() {
		if p.Kill(); l.t.Failed() {
			l.t.Logf("the end of the log of %s %q:\n%s", name, args, tail(p.Log()))
		}
		log.Close()
	})
	return p
}

// Start starts a program.
func (l *Lab) Start(program string, args ...string) *Process {
	l.t.Helper()
	return l.Process(program, args...).Start()
}

// Start starts the process, or starts it again. It must not be running.
func (p *Process) Start() *Process {
	p.t.Helper()
	if p.Running() {
		p.t.Fatalf("%s is running already", p.Name)
	}
	cmd := p.command()
	cmd.Stdout, cmd.Stderr = p.log, p.log
	fmt.Fprintf(p.log, "--- started at %s\n", time.Now().Format("15:04:05.000"))
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd, p.ended = cmd, make(chan struct{})
	go func(ended chan struct{}) {
		p.err = cmd.Wait()
		close(ended)
	}(p.ended)
	return p
}

// Running reports whether the process has been started and has not ended.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Pid returns the id of the latest run.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Wait returns how the process ended: nil for an exit status of 0.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end", p.Name)
	}
	return p.err
}

// Kill ends the process with SIGKILL, if it is running.
func (p *Process) Kill() {
	p.signal(os.Kill)
	<-p.ended
}

// Terminate sends SIGTERM, and fails the test unless the process then ends in success.
func (p *Process) Terminate() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	if err := p.Wait(); err != nil {
		p.t.Fatalf("%s, after SIGTERM: %v", p.Name, err)
	}
}

// Pause freezes the process, if it is running.
func (p *Process) Pause() { p.signal(pause) }

// Resume undoes Pause.
func (p *Process) Resume() { p.signal(resume) }

func (p *Process) signal(s os.Signal) {
	if s == nil {
		p.t.Skip("this system cannot pause a process")
	}
	if p.Running() {
		_ = p.cmd.Process.Signal(s) // it may have just ended
	}
}

// Log returns all that the process has written.
func (p *Process) Log() string {
	p.t.Helper()
	log, err := os.ReadFile(p.log.Name())
	if err != nil {
		p.t.Fatal(err)
	}
	return string(log)
}

// Await waits until the latest run has written text.
func (p *Process) Await(text string) *Process {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%s says %q", p.Name, text), func() bool {
		running, log := p.Running(), p.Log()
		said := strings.Contains(log[max(0, strings.LastIndex(log, "--- started at")):], text)
		if !said && !running {
			p.t.Fatalf("%s ended (%v) without saying %q", p.Name, p.err, text)
		}
		return said
	})
	return p
}
