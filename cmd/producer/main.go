// Producer publishes the rows of files or a pipe to a model on NATS.
package main

import (
	"os"

	"github.com/freshet/freshet/internal/command"
)

func main() { os.Exit(command.Main(command.Producer(), os.Args)) }
