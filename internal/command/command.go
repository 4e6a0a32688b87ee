// Package command is the command lines of Freshet's programs: flags, wiring and
// what is printed. Results go to standard output, all else to standard error.
package command

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/urfave/cli/v3"
)

// Freshet returns the program that a person types.
func Freshet() *cli.Command {
	return &cli.Command{
		Name:  "freshet",
		Usage: "learn from files and streams by distributed gradient descent",
		Commands: []*cli.Command{
			trainCommand(),
			solveCommand(),
			predictCommand(),
			evalCommand(),
			weightsCommand(),
			upCommand(),
			createCommand(),
			updateCommand(),
			statusCommand(),
			rejectsCommand(),
			exportCommand(),
			listCommand(),
			deleteCommand(),
			probeCommand(),
			inspectCommand(),
			benchCommand(),
			serveCommand(),
			snapshotCommand(),
			versionsCommand(),
			pinCommand(),
			unpinCommand(),
			rollbackCommand(),
			gateCommand(),
		},
	}
}

// Main runs a program and returns its exit status. The first interrupt ends its
// context, so that it can finish cleanly, and a second ends the process.
func Main(program *cli.Command, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	for _, c := range append(program.Commands, program) {
		c.OnUsageError = usageError
	}
	program.ExitErrHandler = func(context.Context, *cli.Command, error) {}
	if err := program.Run(ctx, args); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program.Name, printable(err.Error()))
		return 1
	}
	return 0
}

// usageError lists the flags of a command in place of its whole help.
func usageError(_ context.Context, c *cli.Command, err error, _ bool) error {
	_, typed, unknown := strings.Cut(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return err
	}
	var names []string
	for _, f := range c.VisibleFlags() {
		names = append(names, "--"+f.Names()[0])
	}
	return fmt.Errorf("unknown flag --%s; did you mean %s? The choices are %s",
		typed, cli.SuggestFlag(c.VisibleFlags(), typed, false), strings.Join(names, " "))
}

// arguments returns a command's arguments, if there are from least to most. A
// negative most is no limit.
func arguments(c *cli.Command, least, most int) ([]string, error) {
	if n := c.NArg(); n < least || most >= 0 && n > most {
		return nil, fmt.Errorf("usage: %s %s [flags]; see --help", c.FullName(), c.ArgsUsage)
	}
	return c.Args().Slice(), nil
}

// tell writes a line for the person watching.
func tell(c *cli.Command, format string, args ...any) {
	fmt.Fprintln(c.Root().ErrWriter, printable(fmt.Sprintf(format, args...)))
}

// printable keeps text from users' data from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func printJSON[T any](c *cli.Command, v T) error {
	out := json.NewEncoder(c.Root().Writer)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	return out.Encode(v)
}
