// Package manual has only tests. They check what the README promises, with the real programs.
package manual
