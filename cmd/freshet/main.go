// Freshet trains, inspects and serves models. Run it with --help for its commands.
package main

import (
	"os"

	"github.com/freshet/freshet/internal/command"
)

func main() { os.Exit(command.Main(command.Freshet(), os.Args)) }
