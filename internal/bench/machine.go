package bench

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// A Machine is where the bench itself ran. What a system does not tell is empty.
type Machine struct {
	CPU     string `json:"cpu"`
	Cores   int    `json:"cores"` // that this process may use
	System  string `json:"system"`
	Load    string `json:"load"` // the average over the minute before
	Go      string `json:"go"`
	Freshet string `json:"freshet"`
}

func thisMachine() Machine {
	m := Machine{
		CPU: find("/proc/cpuinfo", `model name\s*: (.*)`), Cores: runtime.GOMAXPROCS(0), Load: find("/proc/loadavg", `(\S+)`),
		System: strings.TrimSpace(runtime.GOOS + "/" + runtime.GOARCH + " " + find("/proc/sys/kernel/osrelease", `(\S+)`)),
		Go:     runtime.Version(),
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		m.Freshet = build.Main.Version
	}
	return m
}

// find returns what a pattern's group first matches in a file, if there is one.
func find(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func (m Machine) String() string {
	return fmt.Sprintf("%d cores of %s, %s, load %s; freshet %s, %s",
		m.Cores, cmp.Or(m.CPU, "an unknown CPU"), m.System, cmp.Or(m.Load, "unknown"), m.Freshet, m.Go)
}
